#include <gtest/gtest.h>

#include <iostream>

#include "support/random.h"
#include "support/session.h"

namespace {

class SeedPrinter : public testing::EmptyTestEventListener {
  void OnTestEnd(const testing::TestInfo& test) override {
    if (test.result()->Failed()) std::cout << "Repeat this failure with SEED=" << foothill::test::seed() << '\n';
  }
};

class SharedRuntime : public testing::Environment {
  void TearDown() override { foothill::test::stop_runtime(); }
};

}  // namespace

int main(int argc, char** argv) {
  testing::InitGoogleTest(&argc, argv);
  testing::UnitTest::GetInstance()->listeners().Append(new SeedPrinter);
  testing::AddGlobalTestEnvironment(new SharedRuntime);
  return RUN_ALL_TESTS();
}
