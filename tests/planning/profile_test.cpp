#include "core/profile.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "core/error.h"

namespace foothill::test {
namespace {

// As the first release that had profiles wrote it. Every later one must read it so.
constexpr std::string_view kFormatOne =
    "foothill-profile: 1\n"
    "chip: Ascend910B4\n"
    "toolkit: 8.3.RC1\n"
    "operator,type,outcome,code,values,message\n"
    "aclnnAdd,FLOAT,ran,0,agree,\n"
    "aclnnAdd,UINT64,refused,161002,unchecked,\"self is \"\"DT_UINT64\"\", not in [a,b;c]\"\n"
    "aclnnErf,FLOAT16,ran,0,differ,\"by 0.25\"\n"
    "aclnnErf,DOUBLE,failed,507018,unchecked,\n"
    "aclnnSvd,FLOAT,timed-out,0,unchecked,\n"
    "aclnnSvd,DOUBLE,crashed,0,unchecked,\n"
    "aclnnGemm,BOOL,missing,0,unchecked,\n";

const std::vector<Trial> kItsTrials{
    {"aclnnAdd", DType::kFloat, Outcome::kRan, 0, Values::kAgree},
    {"aclnnAdd", DType::kUInt64, Outcome::kRefused, 161002, {}, R"(self is "DT_UINT64", not in [a,b;c])"},
    {"aclnnErf", DType::kFloat16, Outcome::kRan, 0, Values::kDiffer, "by 0.25"},
    {"aclnnErf", DType::kDouble, Outcome::kFailed, 507018},
    {"aclnnSvd", DType::kFloat, Outcome::kTimedOut},
    {"aclnnSvd", DType::kDouble, Outcome::kCrashed},
    {"aclnnGemm", DType::kBool, Outcome::kMissing},
};

std::vector<Trial> trials_in(const Profile& profile) {
  std::vector<Trial> trials;
  trials.reserve(profile.trials.size());
  for (const auto& [key, trial] : profile.trials) trials.push_back(trial);
  return trials;
}

std::string complaint_about(const std::string& text) {
  try {
    Profile::parse(text, "card.csv");
  } catch (const Error& error) {
    return error.what();
  }
  return "none";
}

TEST(ProfileFile, OfFormatOneIsReadAndWritten) {
  const Profile profile = Profile::parse(kFormatOne, "card.csv");
  EXPECT_EQ(profile.chip, "Ascend910B4");
  EXPECT_EQ(profile.toolkit, "8.3.RC1");
  EXPECT_THAT(trials_in(profile), testing::UnorderedElementsAreArray(kItsTrials));
  std::string written = head_of(profile);
  for (const Trial& trial : kItsTrials) written += line_of(trial);
  EXPECT_EQ(written, kFormatOne);
}

TEST(ProfileFile, ReadsTheSameAfterASpreadsheet) {
  const std::string message = R"("self is ""DT_UINT64"", not in [a,b;c]")";
  for (const std::string& text : {
           // Padded to a rectangle, with Windows' line ends, a title and a row of nothing.
           "Our card;;;;;\r\nfoothill-profile: 1;;;;;\r\nchip: Ascend910B4;;;;;\r\ntoolkit: 8.3.RC1;;;;;\r\n;;;;;\r\n"
           "operator;type;outcome;code;values;message\r\naclnnAdd;FLOAT;ran;0,00;agree;\r\n;;;;;\r\n"
           "aclnnAdd;UINT64;refused;161.002,00;unchecked;" +
               message,
           // Every cell in quotes, the columns moved, and one added.
           "\"\",\"foothill-profile: 1\"\r\"\",\"chip: Ascend910B4\"\r\"\",\"toolkit: 8.3.RC1\"\r"
           "\"Code\",\"Operator\",\"Type\",\"Mine\",\"Outcome\",\"Values\",\"Message\"\r"
           "\"161,002\",\"aclnnAdd\",\"UINT64\",\"a note\nof two lines\",\"Refused\",\"unchecked\"," +
               message + "\r\"0\",\"aclnnAdd\",\"float\",\"\",\"ran\",\"agree\",\"\"\r",
           // Tabs, with no quotes, blanks around cells, and none at the end of a line.
           std::string("foothill-profile: 1\nchip:Ascend910B4 \ntoolkit: 8.3.RC1\n"
                       "operator\ttype\toutcome\tcode\tvalues\tmessage\n aclnnAdd \tFLOAT\tran\t0.0\tagree\n"
                       "aclnnAdd\tUINT64\trefused\t161\u00A0002\tunchecked\tself is \"DT_UINT64\", not in [a,b;c]\n\n"),
       }) {
    const Profile profile = Profile::parse(text, "card.csv");
    EXPECT_EQ(profile.chip, "Ascend910B4") << text;
    EXPECT_EQ(profile.toolkit, "8.3.RC1") << text;
    EXPECT_THAT(trials_in(profile), testing::UnorderedElementsAre(kItsTrials[0], kItsTrials[1])) << text;
  }
}

TEST(ProfileFile, ThatIsDamagedOrNewerIsRefusedWithTheLine) {
  const std::string whole(kFormatOne);
  const std::vector<std::pair<std::string, std::string>> cases{
      {"", "card.csv:1: this is no profile"},
      {"operator,type,outcome,code,values,message\n", "card.csv:1: this is no profile"},
      {"\nfoothill-profile: 2\nquite,other,columns\n", "card.csv:2: the format is 2, but this Foothill reads only 1"},
      {"foothill-profile: one\n", "card.csv:1: the format is \"one\""},
      {"foothill-profile: 1\nchip: x\naclnnAdd,FLOAT,ran,0,agree,\n", "card.csv:3: the file ends with no line that"},
      {"foothill-profile: 1\noperator,type,outcome,code,values,message\n", "card.csv:2: the table starts here, but"},
      {"foothill-profile: 1\nchip: x\noperator,type,outcome,values,message\n", "card.csv:3: the column \"code\""},
      {whole + "aclnnExp,FLOAT,refused,161", "card.csv:12: values is \"\""},
      {whole + "aclnnExp,FLOAT,refused,161002,unchecked,\"cut sh", "card.csv:12: a quote is not closed"},
      {whole + "aclnnExp,BOOL,ran,0,agree,\"a\naclnnExp,INT8,ran,0,agree,\"b\"", "card.csv:12: a quote is not closed"},
      {whole + "aclnnExp,FLOAT8,ran,0,agree,", "card.csv:12: type is \"FLOAT8\", but it must be one of BOOL,"},
      {whole + "aclnnExp,FLOAT,run,0,agree,", "card.csv:12: outcome is \"run\", but it must be one of ran,"},
      {whole + "aclnnExp,FLOAT,refused,1.61E+05,unchecked,", "card.csv:12: code is \"1.61E+05\""},
      {whole + "aclnnExp,FLOAT,refused,0,unchecked,", "card.csv:12: code is \"0\""},
      {whole + "Exp,FLOAT,ran,0,agree,", "card.csv:12: operator is \"Exp\""},
      {whole + "aclnnAdd,FLOAT,crashed,0,unchecked,", "card.csv:12: an earlier line says something else of aclnnAdd"},
  };
  for (const auto& [text, complaint] : cases) EXPECT_THAT(complaint_about(text), testing::StartsWith(complaint));
}

TEST(ProfileFile, KeepsAMessageAsOneLineOfPlainText) {
  EXPECT_EQ(line_of({"aclnnAdd", DType::kBool, Outcome::kRefused, 7, {}, "=SUM(A1)\r\n\t\x1b[2J \"{}\" \xe9"}),
            "aclnnAdd,BOOL,refused,7,unchecked,\"'=SUM(A1) \\x1b[2J \"\"{}\"\" \\xe9\"\n");
  const Profile edited = Profile::parse(std::string(kFormatOne) + "aclnnExp,BOOL,refused,7,unchecked,a\x1b[2Jb", "");
  EXPECT_EQ(edited.find("aclnnExp", DType::kBool)->message, "a\\x1b[2Jb");
}

}  // namespace
}  // namespace foothill::test
