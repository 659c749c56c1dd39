# The installed prefix. Nothing in it names the prefix, so it can be moved.
include(CMakePackageConfigHelpers)

# Inside another project, Foothill stays out of that project's own install.
if(NOT PROJECT_IS_TOP_LEVEL)
  return()
endif()

install(TARGETS foothill foothill_core foothill_ascendcl foothill_nnopbase foothill_opapi foothill_hccl foothill_command
        EXPORT Foothill LIBRARY DESTINATION lib64 RUNTIME DESTINATION bin)
# It has no header, so it is no part of the CMake package.
install(TARGETS foothill_atb LIBRARY DESTINATION lib64)
if(TARGET foothill_gloo)
  install(TARGETS foothill_gloo LIBRARY DESTINATION lib64)
endif()
install(TARGETS foothill_npu_smi foothill_probe RUNTIME DESTINATION bin)
install(DIRECTORY include/ ${FOOTHILL_GENERATED_DIR}/include/ DESTINATION include)
install(FILES cmake/set_env.sh DESTINATION .)
install(DIRECTORY python/acl python/fla_npu python/foothill_triton python/foothill_vllm DESTINATION python/site-packages
        FILES_MATCHING PATTERN *.py PATTERN py.typed PATTERN __pycache__ EXCLUDE)
# Triton and vLLM look among the entry points of whatever is on Python's path.
function(foothill_install_entry_point client group entry)
  set(metadata ${PROJECT_BINARY_DIR}/foothill_${client}.dist-info)
  file(WRITE ${metadata}/METADATA "Metadata-Version: 2.1\nName: foothill-${client}\nVersion: ${PROJECT_VERSION}\n")
  file(WRITE ${metadata}/entry_points.txt "[${group}]\n${entry}\n")
  install(DIRECTORY ${metadata} DESTINATION python/site-packages)
endfunction()
foothill_install_entry_point(triton triton.backends "ascend = foothill_triton")
foothill_install_entry_point(vllm vllm.general_plugins "foothill = foothill_vllm.plugin:leave_room_for_the_host")
# PyTorch's plug-in runs msprof from the PATH, and insists that it leads here.
set(msprof_folder tools/profiler/profiler_tool/analysis/msprof)
install(PROGRAMS python/msprof.py DESTINATION ${msprof_folder})
# ASCEND_OPP_PATH names it, and clients look there for custom operators.
install(DIRECTORY DESTINATION opp)
# PyTorch's plug-in insists on it.
install(DIRECTORY DESTINATION compiler)
install(DIRECTORY docs/ DESTINATION share/doc/foothill/docs)
install(FILES README.md CHANGELOG.md DESTINATION share/doc/foothill)

# Debian's CMake does not look in lib64.
install(EXPORT Foothill NAMESPACE Foothill:: FILE FoothillConfig.cmake DESTINATION share/cmake/Foothill)
write_basic_package_version_file(FoothillConfigVersion.cmake COMPATIBILITY AnyNewerVersion)
install(FILES ${PROJECT_BINARY_DIR}/FoothillConfigVersion.cmake DESTINATION share/cmake/Foothill)
configure_file(cmake/foothill.pc.in foothill.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/foothill.pc DESTINATION lib64/pkgconfig)

# A wheel cannot hold links. It has this list of them instead, from which the command makes them.
set(link_list ${PROJECT_BINARY_DIR}/links.txt)
file(WRITE ${link_list} "")

function(foothill_install_links target)
  foreach(link IN LISTS ARGN)
    cmake_path(GET link PARENT_PATH folder)
    cmake_path(RELATIVE_PATH target BASE_DIRECTORY "${folder}" OUTPUT_VARIABLE relative)
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/links/${folder})
    file(CREATE_LINK ${relative} ${PROJECT_BINARY_DIR}/links/${link} SYMBOLIC)
    file(APPEND ${link_list} "${link} ${relative}\n")
  endforeach()
endfunction()

# The other names and folders that the vendor's editions have, and that clients look for.
foothill_install_links(lib64/libascendcl.so lib64/libacl_rt.so lib64/libruntime.so lib64/libacl_op_compiler.so
                       lib64/libge_runner.so lib64/libgraph.so lib64/libacl_tdt_channel.so)
# PyTorch's profiler and the plug-in's fail unless these load, and do without the calls that they don't find there.
foothill_install_links(lib64/libascendcl.so lib64/libmspti.so lib64/libmsprofiler.so lib64/libascend_hal.so)
foothill_install_links(${msprof_folder}/msprof.py bin/msprof)
foothill_install_links(lib64/libhccl.so lib64/libhcomm.so)
foreach(name IN ITEMS opapi_math opapi_nn opapi_cv opapi_transformer
                      aclnn_ops_infer aclnn_ops_train aclnn_math aclnn_sparse aclnn_fft aclnn_rand)
  foothill_install_links(lib64/libopapi.so lib64/lib${name}.so)
endforeach()
foothill_install_links(lib64 lib64/stub runtime/lib64/stub acllib/lib64 fwkacllib/lib64)
foothill_install_links(include runtime/include acllib/include fwkacllib/include)
foothill_install_links(. latest ascend-toolkit/latest ${CMAKE_SYSTEM_PROCESSOR}-linux)
foothill_install_links(set_env.sh ascend-toolkit/set_env.sh)
if(SKBUILD)
  install(FILES ${link_list} DESTINATION share/foothill)
else()
  install(DIRECTORY ${PROJECT_BINARY_DIR}/links/ DESTINATION .)
endif()
