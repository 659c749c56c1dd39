// The descriptors, buffers and attributes of legacy operators.
#include "acl/acl_op.h"
#include "api/legacy/objects.h"

using namespace foothill;
using api::legacy_call;
using api::legacy_objects;

namespace {

api::TensorDesc& desc_of(const aclTensorDesc* desc) {
  return legacy_objects().descs.get(api::required(desc, "desc"), "desc");
}

lower::Shape shape_in(int rank, const int64_t* dims) {
  const Dims sizes = api::counted(dims, "dims", rank, "numDims", kMaxDescriptorRank);
  if (std::ranges::any_of(sizes, [](int64_t size) { return size < 0; }))
    fail(ACL_ERROR_INVALID_PARAM, "dims is {}, but none may be negative", to_text(sizes));
  return lower::shape_of(sizes);
}

// name_of() refuses a number that is no format.
aclFormat known_format(aclFormat format) {
  name_of(format);
  return format;
}

template <class Handle, class T, class Make>
Handle* create_legacy(const char* call, HandleTable<T>& table, Make make) {
  void* handle = nullptr;
  legacy_call(call, [&] { handle = api::create<T>(table, make()); });
  return static_cast<Handle*>(handle);
}

template <class T>
aclError destroy_legacy(const char* call, HandleTable<T>& table, const void* handle, const char* parameter) {
  return legacy_call(call, [&] {
    if (handle != nullptr) api::destroy(table, handle, parameter);
  });
}

template <class Make>
aclError set_attribute(const char* call, aclopAttr* attr, const char* name, Make make) {
  return legacy_call(call, [&] {
    api::Attributes& attributes = legacy_objects().attributes.get(api::required(attr, "attr"), "attr");
    attributes.insert_or_assign(api::required(name, "attrName"), api::Attribute(make()));
  });
}

template <class T>
std::vector<T> list_in(int count, const T* values) {
  const std::span<const T> list = api::counted(values, "values", count, "numValues", api::kLongestList);
  return {list.begin(), list.end()};
}

}  // namespace

aclTensorDesc* aclCreateTensorDesc(aclDataType dataType, int numDims, const int64_t* dims, aclFormat format) {
  return create_legacy<aclTensorDesc>(__func__, legacy_objects().descs, [&] {
    if (const int code = dataType; code != ACL_DT_UNDEFINED && find_type(code) == nullptr)
      fail(ACL_ERROR_INVALID_PARAM, "dataType is {}, which is not an aclDataType", code);
    const lower::Shape shape = shape_in(numDims, dims);
    return api::TensorDesc{dataType, shape, known_format(format), shape, format};
  });
}

void aclDestroyTensorDesc(const aclTensorDesc* desc) { destroy_legacy(__func__, legacy_objects().descs, desc, "desc"); }

aclError aclSetTensorFormat(aclTensorDesc* desc, aclFormat format) {
  return legacy_call(__func__, [&] { desc_of(desc).stored_format = known_format(format); });
}

aclError aclSetTensorShape(aclTensorDesc* desc, int numDims, const int64_t* dims) {
  return legacy_call(__func__, [&] { desc_of(desc).stored_shape = shape_in(numDims, dims); });
}

aclError aclSetTensorPlaceMent(aclTensorDesc* desc, aclMemType memType) {
  return legacy_call(__func__, [&] {
    const auto number = static_cast<uint32_t>(memType);
    if (number > ACL_MEMTYPE_HOST_COMPILE_INDEPENDENT)
      fail(ACL_ERROR_INVALID_PARAM, "memType is {}, which is not an aclMemType", number);
    desc_of(desc).on_host = number != ACL_MEMTYPE_DEVICE;
  });
}

void aclSetTensorDescName(aclTensorDesc* desc, const char* name) {
  legacy_call(__func__, [&] {
    desc_of(desc);
    api::required(name, "name");
  });
}

aclDataType aclGetTensorDescType(const aclTensorDesc* desc) {
  aclDataType type = ACL_DT_UNDEFINED;
  legacy_call(__func__, [&] { type = desc_of(desc).type; });
  return type;
}

aclFormat aclGetTensorDescFormat(const aclTensorDesc* desc) {
  aclFormat format = ACL_FORMAT_UNDEFINED;
  legacy_call(__func__, [&] { format = desc_of(desc).stored_format; });
  return format;
}

size_t aclGetTensorDescNumDims(const aclTensorDesc* desc) {
  size_t rank = 0;
  legacy_call(__func__, [&] { rank = desc_of(desc).shape.size(); });
  return rank;
}

aclError aclGetTensorDescDimV2(const aclTensorDesc* desc, size_t index, int64_t* dimSize) {
  return legacy_call(__func__, [&] {
    const lower::Shape& shape = desc_of(desc).shape;
    if (index >= shape.size())
      fail(ACL_ERROR_INVALID_PARAM, "index is {}, but desc has shape {}", index, to_text(shape));
    *api::required(dimSize, "dimSize") = shape[index];
  });
}

aclDataBuffer* aclCreateDataBuffer(void* data, size_t size) {
  return create_legacy<aclDataBuffer>(__func__, legacy_objects().buffers, [&] { return api::DataBuffer{data, size}; });
}

aclError aclDestroyDataBuffer(const aclDataBuffer* dataBuffer) {
  return destroy_legacy(__func__, legacy_objects().buffers, dataBuffer, "dataBuffer");
}

aclopAttr* aclopCreateAttr() {
  return create_legacy<aclopAttr>(__func__, legacy_objects().attributes, [] { return api::Attributes(); });
}

void aclopDestroyAttr(const aclopAttr* attr) { destroy_legacy(__func__, legacy_objects().attributes, attr, "attr"); }

aclError aclopSetAttrBool(aclopAttr* attr, const char* attrName, uint8_t attrValue) {
  return set_attribute(__func__, attr, attrName, [&] { return attrValue != 0; });
}

aclError aclopSetAttrInt(aclopAttr* attr, const char* attrName, int64_t attrValue) {
  return set_attribute(__func__, attr, attrName, [&] { return attrValue; });
}

aclError aclopSetAttrFloat(aclopAttr* attr, const char* attrName, float attrValue) {
  return set_attribute(__func__, attr, attrName, [&] { return attrValue; });
}

aclError aclopSetAttrString(aclopAttr* attr, const char* attrName, const char* attrValue) {
  return set_attribute(__func__, attr, attrName, [&] { return std::string(api::required(attrValue, "attrValue")); });
}

aclError aclopSetAttrDataType(aclopAttr* attr, const char* attrName, aclDataType attrValue) {
  return set_attribute(__func__, attr, attrName, [&] { return attrValue; });
}

aclError aclopSetAttrListBool(aclopAttr* attr, const char* attrName, int numValues, const uint8_t* values) {
  return set_attribute(__func__, attr, attrName, [&] { return list_in(numValues, values); });
}

aclError aclopSetAttrListInt(aclopAttr* attr, const char* attrName, int numValues, const int64_t* values) {
  return set_attribute(__func__, attr, attrName, [&] { return list_in(numValues, values); });
}

aclError aclopSetAttrListFloat(aclopAttr* attr, const char* attrName, int numValues, const float* values) {
  return set_attribute(__func__, attr, attrName, [&] { return list_in(numValues, values); });
}

aclError aclopSetAttrListListInt(aclopAttr* attr, const char* attrName, int numLists, const int* numValues,
                                 const int64_t* const values[]) {
  return set_attribute(__func__, attr, attrName, [&] {
    const auto counts = api::counted(numValues, "numValues", numLists, "numLists", api::kLongestList);
    std::vector<std::vector<int64_t>> lists;
    lists.reserve(counts.size());
    for (size_t i = 0; i < counts.size(); ++i) lists.push_back(list_in(counts[i], api::required(values, "values")[i]));
    return lists;
  });
}
