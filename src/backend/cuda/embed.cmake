# Joins the files in PARTS into OUTPUT, a source file that defines prelude(). NVRTC is given no headers to include.
foreach(part IN LISTS PARTS)
  file(READ ${part} text)
  string(REGEX REPLACE "#(pragma once|include )[^\n]*\n" "" text "${text}")
  string(APPEND prelude "${text}")
endforeach()
file(WRITE ${OUTPUT} "#include \"backend/cuda/compile/source.h\"

std::string_view foothill::cuda::prelude() { return R\"prelude(${prelude})prelude\"; }
")
