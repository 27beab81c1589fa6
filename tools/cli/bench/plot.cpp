#include "cli/bench/plot.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>
#include <vector>

#include "frontend/common/console.hpp"

namespace halfnn::cli {
namespace {

constexpr double plot_left = 68, plot_right = 684, plot_top = 100, plot_bottom = 366;
constexpr std::size_t most_title_letters = 60;

// The plot has its own background, so it is legible where the page's theme is not the browser's.
constexpr std::string_view svg_head =
    R"(<svg xmlns="http://www.w3.org/2000/svg" width="720" height="420" viewBox="0 0 720 420">
<style>
text{font:12px system-ui,"DejaVu Sans",sans-serif;fill:#59636e}
.title{font-size:16px;font-weight:600;fill:#1f2328}.middle{text-anchor:middle}.end{text-anchor:end}
.card{fill:#fff;stroke:#d1d9e0}.grid{stroke:#e6eaef}.run{fill:#2f81f7}.exact{fill:#d9730d}
.curve{fill:none;stroke:#2f81f7;stroke-width:2.5;stroke-linejoin:round}
@media(prefers-color-scheme:dark){text{fill:#9198a1}.title{fill:#f0f6fc}
.card{fill:#0d1117;stroke:#3d444d}.grid{stroke:#262c36}}
</style>
<rect class="card" x=".5" y=".5" width="719" height="419" rx="8"/>
)";

struct PlotPoint {
  double recall = 0;
  double rate = 0;
  std::int64_t probes = 0;
  bool exact = false;
};

/// Markup is escaped, and the characters that XML forbids are replaced.
std::string xml_text(std::string_view text) {
  std::string safe = printable(text);
  using Swap = std::pair<std::string_view, std::string_view>;
  for (const auto& [from, to] : {Swap{"&", "&amp;"}, Swap{"<", "&lt;"}, Swap{">", "&gt;"},
                                 Swap{"\xEF\xBF\xBE", "?"}, Swap{"\xEF\xBF\xBF", "?"}}) {
    for (auto at = safe.find(from); at != std::string::npos; at = safe.find(from, at + to.size())) {
      safe.replace(at, from.size(), to);
    }
  }
  return safe;
}

/// Keeps the end of a long name, which has the file in it, and splits no UTF-8 sequence.
std::string name_ending(const std::string& name) {
  std::size_t letters = 0;
  for (std::size_t at = name.size(); at-- > 1;) {
    const bool starts_letter = (static_cast<unsigned char>(name[at]) & 0xC0U) != 0x80U;
    if (starts_letter && ++letters == most_title_letters)
      return fmt::format("...{}", name.substr(at));
  }
  return name;
}

std::string svg_text(double x, double y, std::string_view style, std::string_view text) {
  return fmt::format("<text class=\"{}\" x=\"{:.1f}\" y=\"{:.1f}\">{}</text>\n", style, x, y,
                     xml_text(text));
}

std::string svg_mark(double x, double y, bool exact) {
  return exact
             ? fmt::format("<path class=\"exact\" d=\"M{:.1f} {:.1f}l6 6-6 6-6-6z\"/>\n", x, y - 6)
             : fmt::format("<circle class=\"run\" cx=\"{:.1f}\" cy=\"{:.1f}\" r=\"3.5\"/>\n", x, y);
}

/// Returns round, evenly spaced ticks that run from `least` or below up to 1.
std::vector<double> recall_ticks(double least) {
  double step = 0.1;
  for (const double finer : {0.05, 0.02, 0.01}) {
    if (1 - least <= 8 * finer) step = finer;
  }
  std::vector<double> ticks;
  for (int steps = std::max(2, static_cast<int>(std::ceil((1 - least) / step))); steps >= 0;) {
    ticks.push_back(std::max(0.0, 1 - steps-- * step));
  }
  return ticks;
}

/// Returns ticks that enclose the rates from `least` to `most`. They are 1, 2 and 5 times the
/// powers of ten, or only the powers if the range is wide.
std::vector<double> rate_ticks(double least, double most) {
  const std::vector<double> digits =
      most / least < 2000 ? std::vector{1., 2., 5.} : std::vector{1.};
  std::vector<double> ticks;
  for (auto power = static_cast<int>(std::floor(std::log10(least)));; ++power) {
    for (const double digit : digits) {
      const double tick = digit * std::pow(10, power);
      if (tick <= least) ticks.clear();
      ticks.push_back(tick);
      if (tick >= most) return ticks;
    }
  }
}

std::string tick_text(double rate) {
  if (rate >= 1e6) return fmt::format("{:g}M", rate / 1e6);
  return rate >= 1e3 ? fmt::format("{:g}k", rate / 1e3) : fmt::format("{:g}", rate);
}

class PlotAxes {
 public:
  explicit PlotAxes(const std::vector<PlotPoint>& points) {
    const auto by_rate = std::ranges::minmax(points, {}, &PlotPoint::rate);
    rates_ = rate_ticks(by_rate.min.rate / 1.1, by_rate.max.rate * 1.1);
    recalls_ = recall_ticks(std::ranges::min(points, {}, &PlotPoint::recall).recall);
  }

  double x(double recall) const {
    return std::lerp(plot_right, plot_left, (1 - recall) / (1 - recalls_.front()));
  }

  double y(double rate) const {
    const double span = std::log(rates_.back() / rates_.front());
    return std::lerp(plot_bottom, plot_top, std::log(rate / rates_.front()) / span);
  }

  std::string grid() const {
    std::string svg;
    for (const double recall : recalls_) {
      svg += fmt::format("<path class=\"grid\" d=\"M{:.1f} {:g}V{:g}\"/>\n", x(recall), plot_top,
                         plot_bottom);
      svg += svg_text(x(recall), plot_bottom + 19, "middle", fmt::format("{:.2f}", recall));
    }
    for (const double rate : rates_) {
      svg += fmt::format("<path class=\"grid\" d=\"M{:g} {:.1f}H{:g}\"/>\n", plot_left, y(rate),
                         plot_right);
      svg += svg_text(plot_left - 8, y(rate) + 4, "end", tick_text(rate));
    }
    return svg + svg_text((plot_left + plot_right) / 2, plot_bottom + 40, "middle", "Recall") +
           svg_text(20, plot_top - 18, "start", "Queries/s");
  }

 private:
  std::vector<double> recalls_;
  std::vector<double> rates_;
};

/// A line through the runs of the index. A run's probes are written if they have room.
std::string svg_curve(const PlotAxes& axes, const std::vector<PlotPoint>& points) {
  std::string line;
  std::string marks;
  std::vector<std::pair<double, double>> labelled;
  for (const PlotPoint& point : points) {
    const double x = axes.x(point.recall), y = axes.y(point.rate);
    marks += svg_mark(x, y, point.exact);
    if (point.exact) continue;
    line += fmt::format("{:.1f},{:.1f} ", x, y);
    const auto crowds = [&](const std::pair<double, double>& other) {
      return std::abs(other.first - x) < 28 && std::abs(other.second - y) < 14;
    };
    if (std::ranges::any_of(labelled, crowds)) continue;
    labelled.emplace_back(x, y);
    marks += svg_text(x + 5, y - 7, "probes", std::to_string(point.probes));
  }
  return fmt::format("<polyline class=\"curve\" points=\"{}\"/>\n{}", line, marks);
}

std::string svg_legend(const Json& index, const std::vector<PlotPoint>& points) {
  std::string svg;
  double right = plot_right;
  if (std::ranges::any_of(points, &PlotPoint::exact)) {
    svg +=
        svg_text(right - 14, plot_top - 18, "end", "exact") + svg_mark(right, plot_top - 22, true);
    right -= 76;
  }
  if (std::ranges::all_of(points, &PlotPoint::exact)) return svg;
  const std::string label = fmt::format("{}, by probes of {}", index.at("kind").get<std::string>(),
                                        count_text(index.at("lists"), "list"));
  return svg + svg_text(right - 12, plot_top - 18, "end", label) +
         svg_mark(right, plot_top - 22, false);
}

std::string svg_titles(const Json& summary) {
  const Json& index = summary.at("index");
  const std::string facts =
      fmt::format("{} rows x {} {}, {}, {}, k = {}, on {}", count_text(index.at("rows")),
                  index.at("dim").dump(), index.at("storage").get<std::string>(),
                  index.at("metric").get<std::string>(), queries_text(summary.at("queries")),
                  summary.at("k").dump(), index.at("device").get<std::string>());
  return svg_text(20, 30, "title", name_ending(summary.at("data"))) +
         svg_text(20, 50, "start", facts);
}

}  // namespace

std::string plot_of(const Json& summary) {
  std::vector<PlotPoint> points;
  for (const Json& run : summary.at("runs")) {
    points.push_back(
        {run.at("recall"), run.at("queries_per_second"), run.at("probes"), run.at("exact")});
  }
  std::ranges::stable_sort(points, {}, &PlotPoint::probes);
  const PlotAxes axes(points);
  return std::string(svg_head) + svg_titles(summary) + axes.grid() +
         svg_legend(summary.at("index"), points) + svg_curve(axes, points) + "</svg>\n";
}

}  // namespace halfnn::cli
