#include "symbols/kernel_symbols.h"

#include <gtest/gtest.h>

namespace latescope {
namespace {

TEST(KernelSymbols, FindsFunctionsByTheirBaseNames) {
  const KernelSymbols symbols(
      "ffffffff81000100 t second.isra.0\n"
      "ffffffff81000000 T first\n"
      "ffffffff81000180 D data\n"
      "ffffffffc0000000 t in_module\t[module]\n");
  EXPECT_EQ(symbols.find(0xffffffff810000ff), "first");
  EXPECT_EQ(symbols.find(0xffffffff81000190), "second");
  EXPECT_EQ(symbols.find(0xffffffffc0000010), "in_module");
  EXPECT_EQ(symbols.find(0xffffffff80000000), "");
  EXPECT_EQ(symbols.find(0xffffffffa0000000), "");
}

TEST(KernelSymbols, HiddenAddressesGiveNoSymbols) {
  EXPECT_TRUE(KernelSymbols("0000000000000000 T first\n").empty());
}

}  // namespace
}  // namespace latescope
