#include "symbols/binary.h"

#include <absl/strings/escaping.h>
#include <elfutils/libdwelf.h>

#include <algorithm>
#include <cstring>

#include "symbols/arch_x86_64.h"

namespace latescope {
namespace {

// Reading a section keeps it safe from later writes to the file, which kill a process that has it
// mapped. Only a file too large to read is mapped all the same.
constexpr off_t kLargestRead = 256 << 20;
constexpr off_t kLargestCopy = 8 << 20;

std::string_view contents_of(Elf_Scn* section) {
  const Elf_Data* data = elf_rawdata(section, nullptr);
  if (data == nullptr || data->d_buf == nullptr) return {};
  return {static_cast<const char*>(data->d_buf), data->d_size};
}

// From the search table in .eh_frame_hdr, in the one encoding that linkers write.
std::vector<uint64_t> read_function_starts(std::string_view table, uint64_t address) {
  std::vector<uint64_t> starts;
  if (!table.starts_with("\x01\x1b\x03\x3b")) return starts;
  for (size_t at = 12; at + 8 <= table.size(); at += 8) {
    int32_t distance = 0;
    std::memcpy(&distance, &table[at], sizeof distance);
    starts.push_back(address + distance);
  }
  return starts;
}

UnwindRow read_row(Dwarf_Frame* frame) {
  UnwindRow row;
  Dwarf_Op* ops = nullptr;
  size_t count = 0;
  if (dwarf_frame_info(frame, nullptr, nullptr, &row.is_signal_frame) != kProgramCounter ||
      dwarf_frame_cfa(frame, &ops, &count) != 0) {
    return row;
  }
  row.frame_address.assign(ops, ops + count);
  for (size_t number = 0; number < Registers().size(); ++number) {
    std::array<Dwarf_Op, 3> room{};
    if (dwarf_frame_register(frame, static_cast<int>(number), room.data(), &ops, &count) != 0) {
      return {};
    }
    if (count != 0) row.registers.emplace_back(number, UnwindRow::Expression(ops, ops + count));
    if (count == 0 && number == kProgramCounter) row.is_outermost = true;
  }
  return row;
}

}  // namespace

Binary::Binary(std::string path, Fd fd, std::string root)
    : path_(std::move(path)), root_(std::move(root)), fd_(std::move(fd)) {
  elf_version(EV_CURRENT);
  fstat(fd_.get(), &status_);
}

bool Binary::has_changed() const {
  struct stat now {};
  return fstat(fd_.get(), &now) == 0 &&
         (now.st_size != status_.st_size || now.st_mtim.tv_sec != status_.st_mtim.tv_sec ||
          now.st_mtim.tv_nsec != status_.st_mtim.tv_nsec);
}

Elf* Binary::open_elf() const {
  if (copy_) return elf_begin(copy_.get(), ELF_C_READ_MMAP_PRIVATE, nullptr);
  if (!fd_ || has_changed()) return nullptr;
  return elf_begin(fd_.get(), status_.st_size > kLargestRead ? ELF_C_READ_MMAP_PRIVATE : ELF_C_READ,
                   nullptr);
}

void Binary::load_section(std::string_view name, Elf_Scn* section, const GElf_Shdr& header) {
  if (name.starts_with(".plt") || name == ".iplt")
    plts_.push_back({header.sh_addr, header.sh_size});
  if (name == ".init" || name == ".fini") entries_.push_back(header.sh_addr);
  if (name == ".text") text_ = header.sh_addr;
  if (name.ends_with(".gopclntab")) go_ = GoTable(contents_of(section), text_);
  if (name == ".eh_frame_hdr") {
    function_starts_ = read_function_starts(contents_of(section), header.sh_addr);
  }
}

void Binary::load() {
  if (fd_ && status_.st_size <= kLargestCopy) {
    const Result<std::string> bytes = read_at(fd_.get(), 0, status_.st_size);
    if (bytes && !has_changed()) copy_ = Fd::holding(*bytes).value_or(Fd());
  }
  elf_.reset(open_elf());
  Elf* elf = elf_.get();
  GElf_Ehdr head;
  if (gelf_getehdr(elf, &head) == nullptr || head.e_machine != kElfMachine) return;
  GElf_Phdr segment;
  for (int i = 0; gelf_getphdr(elf, i, &segment) != nullptr; ++i) {
    if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) != 0) {
      code_.push_back({segment.p_vaddr, segment.p_filesz, segment.p_offset});
    }
  }
  size_t names = 0;
  elf_getshdrstrndx(elf, &names);
  for (Elf_Scn* section = nullptr; (section = elf_nextscn(elf, section)) != nullptr;) {
    GElf_Shdr header;
    if (gelf_getshdr(section, &header) == nullptr) continue;
    if (const char* name = elf_strptr(elf, names, header.sh_name))
      load_section(name, section, header);
  }
  const void* id = nullptr;
  if (const ssize_t size = dwelf_elf_gnu_build_id(elf, &id); size > 0) {
    build_id_ = absl::BytesToHexString({static_cast<const char*>(id), static_cast<size_t>(size)});
  }
  table_.reset(dwarf_getcfi_elf(elf));
}

std::optional<uint64_t> Binary::address_of(uint64_t file_offset) {
  if (!std::exchange(loaded_, true)) load();
  for (const Range& range : code_) {
    if (file_offset - range.offset < range.size) return file_offset - range.offset + range.address;
  }
  return std::nullopt;
}

bool Binary::is_frameless(uint64_t address) const {
  if (const auto function = go_.find(address)) return function->is_frameless;
  if (is_in_plt(address) || std::ranges::count(entries_, address) != 0) return true;
  return std::ranges::any_of(code_, [&](const Range& range) {
    const uint64_t offset = address - range.address;
    return offset < range.size &&
           is_outside_frame(read_at((copy_ ? copy_ : fd_).get(), range.offset + offset, kCodeToTell)
                                .value_or(""));
  });
}

const UnwindRow& Binary::row_at(uint64_t address) {
  const auto [entry, is_new] = rows_.try_emplace(address);
  if (!is_new) return entry->second;
  if (Dwarf_Frame* frame = nullptr;
      table_ && dwarf_cfi_addrframe(table_.get(), address, &frame) == 0) {
    entry->second = read_row(Handle<Dwarf_Frame, free>(frame).get());
  } else {
    entry->second.is_frameless = is_frameless(address);
  }
  return entry->second;
}

bool Binary::is_in_plt(uint64_t address) const {
  return std::ranges::any_of(plts_,
                             [&](const Range& plt) { return address - plt.address < plt.size; });
}

uint64_t Binary::function_start(uint64_t address) const {
  const auto later = std::ranges::upper_bound(function_starts_, address);
  return later == function_starts_.begin() ? 0 : later[-1];
}

}  // namespace latescope
