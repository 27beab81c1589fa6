#include "base/choices.hpp"

#include <algorithm>

#include "base/fail.hpp"

namespace halfnn::datasets {

std::vector<std::string> usual_names(Role role) {
  if (role == Role::truth) return {"neighbors", "knns"};
  if (role == Role::ids) return {"ids"};
  if (role == Role::queries) return {"test", "queries"};
  return {"train"};
}

const MatrixInfo& only_matrix(const std::vector<MatrixInfo>& all, std::string_view file,
                              std::string_view picked, std::string_view usual) {
  if (picked.empty() && all.size() == 1) return all.front();
  constexpr std::size_t most_listed = 12;
  std::string text;
  for (std::size_t i = 0; i < std::min(all.size(), most_listed); ++i) {
    text +=
        fmt::format("{}{}:{} ({} x {} {})", i == 0 ? "" : ", ", file, all[i].dataset, all[i].rows,
                    all[i].columns, all[i].opaque ? "opaque" : name_of(all[i].type));
  }
  if (all.size() > most_listed) text += fmt::format(" and {} more", all.size() - most_listed);
  if (!picked.empty()) refuse("{} has no matrix at {}; choose one: {}", file, picked, text);
  refuse("{} holds several matrices, none named {}; choose one: {}", file, usual, text);
}

}  // namespace halfnn::datasets
