#include "pathsum/table.hpp"

#include "support.hpp"

namespace pathsum {
namespace {

using support::refusal;
using testing::ElementsAre;
using testing::HasSubstr;

std::vector<double> curve_in(const std::string& text) { return Table(text, "t").numbers({0, 1}); }

std::string table_refusal(const std::string& text) {
  return refusal([&] { curve_in(text); });
}

TEST(TableReader, ReadsTheSameNumbersHoweverTheyWereSaved) {
  for (const char* text :
       {"1.5 -2\n3 0.25\n", "  1.5 \t -2  \n  3   .25", "1.5\t-2\r\n3\t0.25\r\n", "1.5,-2\r3,0.25\r",
        "r, V\n1.5, -2\n3, 0.25\n", "r;V\n1,5;-2\n3;0,25\n", "1,5\t-2\n3\t0,25\n", "1,5 -2\n3 0,25\n",
        "r|V\n1.5|-2\n3|0.25\n", "\"r\",\"V\"\n\"1,5\",\"-2\"\n\"3\",\"0,25\"\n",
        "1.5D+00 -2.0d0\n+3 2.5E-1\n", "1.5 \u22122\n3\u00A0 0.25\n",
        "# r V\n1.5 -2 # the first\n\n% more\n3 0.25\n", "r,V,,\n1.5,-2,,\n,,,\n3,0.25,,\n",
        "r,V,note\n1.5,-2,\"a, b\"\n3,0.25\n", "Curve of H2\n\nr V\n1.5 -2\n3 0.25\nEnd of data\n"}) {
    EXPECT_THAT(curve_in(text), ElementsAre(1.5, -2.0, 3.0, 0.25)) << text;
  }
}

TEST(TableReader, NamesTheLinesItSkipped) {
  const Table table("My favourite curve\n# a comment\nr V\n1 2\n3 4\nThat is all\n", "curve.txt");
  EXPECT_THAT(table.header(), ElementsAre("r", "V"));
  EXPECT_THAT(table.skipped().value_or(""), HasSubstr("lines 1, 6 of 'curve.txt'"));
  EXPECT_EQ(table.line_of(1), 5U);
  EXPECT_FALSE(Table("r V\n1 2\n", "t").skipped());
}

TEST(TableReader, FindsColumnsByNameInAnyCaseOrByNumber) {
  const Table table("# R Energy e E\n1 2 3 4\n", "t");
  EXPECT_EQ(table.column("energy"), 1U);
  EXPECT_EQ(table.column("E"), 3U);
  EXPECT_EQ(table.column("3"), 2U);
  EXPECT_THAT(refusal([&] { return table.column("5"); }), HasSubstr("its columns are R, Energy, e, E"));
  EXPECT_THAT(refusal([] { return Table("a,a\n1,2\n", "t").column("a"); }), HasSubstr("2 columns named 'a'"));
}

TEST(TableReader, ADamagedRowIsRefusedByPlaceAndNeverDropped) {
  EXPECT_THAT(table_refusal("r,V\n1,2\n3,oops\n5,6\n"), HasSubstr("row 3, column 2 (V) is 'oops'"));
  EXPECT_THAT(table_refusal("r,V\n1,2\n3,nan\n5,6\n"), HasSubstr("not a finite number"));
  EXPECT_THAT(table_refusal("r,V\n1,2\n,4\n5,6\n"), HasSubstr("row 3, column 1 (r) is empty"));
  EXPECT_THAT(table_refusal("1 2 3\n4 5\n6 7 8\n"), HasSubstr("row 2"));
  EXPECT_THAT(table_refusal("r,V\n1,2\n3,4,5\n6,7\n"), HasSubstr("one too many"));
  EXPECT_THAT(table_refusal("r,V\n1,2\n+-3,4\n6,7\n"), HasSubstr("not a finite number"));
}

TEST(TableReader, ADamagedFirstRowIsNotTakenForAHeader) {
  EXPECT_THAT(table_refusal("r,V\n1.O,2\n3,4\n5,6\n"), HasSubstr("row 2, column 1 (r) is '1.O'"));
  EXPECT_THAT(table_refusal("1.O 2\n3 4\n5 6\n"), HasSubstr("row 1, column 1 is '1.O'"));
  EXPECT_THAT(table_refusal("r,V\nn/a,2\n3,4\n5,6\n"), HasSubstr("row 2, column 1 (r) is 'n/a'"));
  EXPECT_THAT(Table("n/a 2\n3 4\n5 6\n", "t").skipped().value_or(""), HasSubstr("line 1"));
}

TEST(TableReader, ASpreadsheetsErrorIsNotTakenForAComment) {
  for (const char* text :
       {"r,V\n1,2\n#N/A,4\n5,6\n", "r V\n1 2\n#DIV/0! 4\n5 6\n", "r,V\n1,2\n3, #NUM!\n5,6\n"})
    EXPECT_THAT(table_refusal(text), testing::AllOf(HasSubstr("row 3"), HasSubstr("is '#"))) << text;
}

TEST(TableReader, UnitsOrACountBelowTheHeaderDoNotReplaceIt) {
  for (const char* line : {"bohr hartree", "(pm) [J]", "- -", "2"}) {
    const Table table("r V\n" + std::string(line) + "\n1 2\n3 4\n", "t");
    EXPECT_THAT(table.header(), ElementsAre("r", "V")) << line;
    EXPECT_THAT(table.skipped().value_or(""), HasSubstr("line 2 ")) << line;
  }
}

TEST(TableReader, ARowWithoutOneGoodNumberIsNotTakenForARemark) {
  EXPECT_THAT(table_refusal("r,V\n1,2\n3 4\n5,6\n7,8\n"), HasSubstr("row 3"));
  EXPECT_THAT(table_refusal("r V\n1 2\n1e999 4x\n5 6\n"), HasSubstr("row 3"));
}

TEST(TableReader, ACommaThatMayGroupThousandsIsNotGuessed) {
  EXPECT_THAT(table_refusal("1\t1,234\n2\t2,500\n"), HasSubstr("decimals or thousands"));
  EXPECT_THAT(curve_in("1\t1,234\n2\t2,5\n"), ElementsAre(1.0, 1.234, 2.0, 2.5));
}

TEST(TableReader, TextWithoutNumbersIsRefused) {
  for (const char* text : {"", "\n\n", "r,V\n", "# 1 2\n", "\u00A0\n"})
    EXPECT_THAT(table_refusal(text), HasSubstr("no rows of numbers")) << text;
}

TEST(TableReader, PointsAreFoundByColumnNameInAnyOrder) {
  const KernelPoint plain = kernel_points(Table("Time,label,to,from\n3,a,2,1\n", "t")).at(0);
  EXPECT_THAT(plain, testing::FieldsAre(ElementsAre(1.0), ElementsAre(2.0), 3.0));
  for (const char* text : {"from1,to1,from2,to2,time\n1,3,2,4,5\n", "1 2 3 4 5\n"}) {
    EXPECT_THAT(kernel_points(Table(text, "t")).at(0),
                testing::FieldsAre(ElementsAre(1.0, 2.0), ElementsAre(3.0, 4.0), 5.0));
  }
  EXPECT_THAT(refusal([] { kernel_points(Table("from,to\n1,2\n", "t")); }), HasSubstr("no column 'time'"));
}

TEST(TableReader, RowsAreWrittenBackAsPlainCsvInWhichTextStaysText) {
  const Table table("a;b;c;d\n1,5;1D2;=1+1;\"say \"\"x\"\"\"\n", "t");
  EXPECT_EQ(table.csv_row(0), "1.5,100,\"'=1+1\",\"say \"\"x\"\"\"");
  EXPECT_EQ(csv_cell("-x^2"), "\"'-x^2\"");
  EXPECT_EQ(csv_cell("x^2"), "x^2");
}

}  // namespace
}  // namespace pathsum
