// Indexes the rows of one file, searches for those of another, and writes the results to a third.
#include <halfnn/datasets.hpp>
#include <halfnn/halfnn.hpp>
#include <iostream>

int main(int argc, char** argv) try {
  namespace datasets = halfnn::datasets;
  if (argc != 4) throw std::invalid_argument("usage: search_files ROWS QUERIES RESULTS");
  const datasets::Reader rows(argv[1], {.role = datasets::Role::rows});
  const datasets::Reader queries(argv[2], {.role = datasets::Role::queries});

  const auto index =
      halfnn::Index::build(halfnn::view(rows.read<float>(0, rows.rows()), rows.columns()));
  const halfnn::Neighbors hits =
      index.search(halfnn::view(queries.read<float>(0, queries.rows()), queries.columns()));

  halfnn::OutputFile output(argv[3]);
  const auto writer = datasets::ResultWriter::open(
      {output.temporary_path(), datasets::format_by_name(argv[3]), argv[3]}, hits.queries, hits.k,
      "euclidean");
  writer->write(hits.ids, hits.distances);
  writer->close();
  output.commit();
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
