#include <gmock/gmock.h>

#include <random>

#include "support/process.h"
#include "support/property.h"
#include "symbols/names.h"
#include "symbols/perf_map.h"
#include "symbols/symbolizer.h"
#include "symbols/unwinder.h"

namespace latescope::testing {
namespace {

TEST(Names, AreAsPeopleWriteThem) {
  for (const auto& [symbol, name] : std::vector<std::pair<std::string, std::string>>{
           {"_ZN4shop4Cart3addEi", "shop::Cart::add"},
           {"_ZN4shop3payIiEEvT_.isra.0.cold", "shop::pay<int>"},
           {"_ZN4shop4cart3add17h0123456789abcdefE", "shop::cart::add"},
           {"_RNvNtCs1234_4shop4cart3add", "shop::cart::add"},
           {"parse.constprop.3", "parse"},
           {"memcpy@@GLIBC_2.14", "memcpy"},
           {"read@plt", "read@plt"},
           {"net/http.(*conn).serve.func1", "net/http.(*conn).serve.func1"},
           {"_Znonsense", "_Znonsense"}}) {
    EXPECT_EQ(plain_name(symbol), name);
  }
}

TEST(PerfMap, TheLatestEntryWinsAndABadLineIsNamed) {
  std::map<uint64_t, std::string> names{{0x100, ""}, {0x118, ""}, {0x120, ""}, {0x200, "none"}};
  const Fd file = memory_file(
      "\xef\xbb\xbf"
      "100 100 old\r\n\n0x110 0x10 new one\nnonsense\n");
  EXPECT_EQ(must(read_perf_map(file.get(), names)), 4U);
  EXPECT_EQ(names, (std::map<uint64_t, std::string>{
                       {0x100, "old"}, {0x118, "new one"}, {0x120, "old"}, {0x200, "none"}}));
}

TEST(AddressSpace, EachAddressBelongsToItsLatestMapping) {
  check_property(100, [] {
    AddressSpace space;
    std::array<uint64_t, 40> latest{};
    for (uint64_t id = 1; id < 12; ++id) {
      const auto start = any_between<uint64_t>(0, 30);
      const uint64_t end = start + any_between<uint64_t>(1, 9);
      space.map(start, {end, id, nullptr});
      std::fill(&latest.at(start), &latest.at(end), id);
    }
    for (uint64_t address = 0; address < latest.size(); ++address) {
      const AddressSpace::Region* region = space.find(address);
      RC_ASSERT((region == nullptr ? 0 : region->bias) == latest.at(address));
    }
  });
}

// Whatever the file and the stack hold, unwinding ends and every frame gets a name.
TEST(Unwinder, SurvivesDamagedFilesAndStacks) {
  const std::string sound = must(read_file(built("tests/programs/bfd-pie")));
  check_property(40, [&] {
    std::mt19937_64 random(any_between(0, 1 << 30));
    std::string bytes = sound;
    for (int i = any_between(0, 200); i > 0; --i)
      bytes[random() % bytes.size()] = static_cast<char>(random());
    const auto binary = std::make_shared<Binary>("/damaged", memory_file(bytes));
    constexpr uint64_t kCode = 0x10000;
    constexpr uint64_t kStack = 0x90000;
    AddressSpace space;
    space.map(kCode, {kCode + 0x2000, kCode, binary});
    const auto word = [&] {
      return random() % 2 == 0 ? kCode + 0x1000 + random() % 0x800 : kStack + random() % 64 * 8;
    };
    std::array<uint64_t, 64> words{};
    StackCopy stack{{}, kStack, {reinterpret_cast<const char*>(words.data()), sizeof words}};
    std::vector<CodeAddress> frames;
    Symbolizer symbolizer(*binary);
    for (int i = 0; i < 100; ++i) {
      std::ranges::generate(words, word);
      std::ranges::generate(stack.registers, word);
      unwind(space, stack, frames);
      for (const CodeAddress& code : frames)
        RC_ASSERT(!symbolizer.find(code.address, true).back().function.empty());
    }
  });
}

}  // namespace
}  // namespace latescope::testing
