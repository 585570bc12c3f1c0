#include "capture/kernel_types.h"

#include <absl/container/flat_hash_map.h>
#include <absl/container/flat_hash_set.h>

#include <vector>

namespace latescope {
namespace {

// Null unless it is a struct, a union or an enum with a name.
const char* tag_of(const btf& types, uint32_t id) {
  const btf_type* type = btf__type_by_id(&types, id);
  return type->name_off != 0 && (btf_is_composite(type) || btf_is_any_enum(type))
             ? btf__name_by_offset(&types, type->name_off)
             : nullptr;
}

// Calls visit on each id that is a part of its layout.
template <class Visit>
void for_each_part(btf_type* type, Visit visit) {
  if (btf_is_composite(type)) {
    for (int i = 0; i < btf_vlen(type); ++i) visit(btf_members(type)[i].type);
  } else if (btf_is_array(type)) {
    visit(btf_array(type)->type);
    visit(btf_array(type)->index_type);
  } else if (btf_is_mod(type) || btf_is_typedef(type)) {
    visit(type->type);
  } else if (btf_is_ptr(type)) {
    type->type = 0;
  }
}

}  // namespace

Result<Fd> types_used(const btf& kernel, const btf& programs) {
  absl::flat_hash_set<absl::string_view> wanted;
  for (uint32_t id = 1; id < btf__type_cnt(&programs); ++id) {
    if (const char* tag = tag_of(programs, id)) wanted.insert(tag);
  }
  std::vector<uint32_t> kept;
  absl::flat_hash_map<uint32_t, uint32_t> new_ids{{0, 0}};
  const auto keep = [&](__u32& id) {
    const auto [entry, is_new] = new_ids.try_emplace(id, kept.size() + 1);
    if (is_new) kept.push_back(id);
    id = entry->second;
  };
  for (uint32_t id = 1, count = btf__type_cnt(&kernel); id < count; ++id) {
    const char* tag = tag_of(kernel, id);
    if (__u32 found = id; tag != nullptr && wanted.contains(tag)) keep(found);
  }

  const Handle<btf, btf__free> used(btf__new_empty());
  for (size_t i = 0; i < kept.size(); ++i) {  // NOLINT(modernize-loop-convert): it grows.
    const int id =
        used ? btf__add_type(used.get(), &kernel, btf__type_by_id(&kernel, kept[i])) : -1;
    if (id < 0) return fail_errno("cannot copy the kernel's types");
    for_each_part(const_cast<btf_type*>(btf__type_by_id(used.get(), id)), keep);
  }
  uint32_t size = 0;
  const void* bytes = btf__raw_data(used.get(), &size);
  return Fd::holding({static_cast<const char*>(bytes), size});
}

}  // namespace latescope
