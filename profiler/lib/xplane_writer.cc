#include "profiler/lib/xplane_writer.h"

#include <algorithm>

#include "base/wire.h"

namespace profiler {
namespace {

// The numbers of each message's fields.
namespace space {
enum { kPlanes = 1, kWarnings = 3, kHostnames = 4 };
}
namespace plane {
enum { kId = 1, kName = 2, kLines = 3, kEventMetadata = 4, kStatMetadata = 5, kStats = 6 };
}
namespace line {
enum { kId = 1, kName = 2, kTimestampNs = 3, kEvents = 4 };
}
namespace event {
enum { kMetadataId = 1, kOffsetPs = 2, kDurationPs = 3, kStats = 4 };
}
namespace stat {
enum { kMetadataId = 1, kDouble = 2, kInt64 = 4, kBytes = 6, kRef = 7 };
}
namespace metadata {
enum { kId = 1, kName = 2, kStats = 5 };
}
namespace map_entry {
enum { kKey = 1, kValue = 2 };
}

constexpr std::string_view kStepStat = "_r";

// An entry of a plane's map of XEventMetadata or XStatMetadata.
void WriteMetadata(std::string& out, int field, int64_t id, std::string_view name,
                   std::string_view other_fields = {}) {
  std::string message, entry;
  wire::WriteInteger(message, metadata::kId, id);
  wire::WriteText(message, metadata::kName, name);
  message += other_fields;
  wire::WriteInteger(entry, map_entry::kKey, id);
  wire::WriteBytes(entry, map_entry::kValue, message);
  wire::WriteBytes(out, field, entry);
}

}  // namespace

int64_t XPlane::Names::Id(std::string_view name) {
  if (const auto found = ids.find(name); found != ids.end()) return found->second;
  all.emplace_back(name);
  return ids[all.back()] = all.size();
}

// Text is written once, as the name of a stat, and referred to.
void XPlane::WriteStat(std::string& out, int field, std::string_view key,
                       const MetadataValue& value) {
  std::string message;
  wire::WriteInteger(message, stat::kMetadataId, stat_names_.Id(key));
  if (const auto* integer = std::get_if<int64_t>(&value)) {
    wire::WriteInteger(message, stat::kInt64, *integer);
  } else if (const auto* real = std::get_if<double>(&value)) {
    wire::WriteDouble(message, stat::kDouble, *real);
  } else {
    wire::WriteInteger(message, stat::kRef, stat_names_.Id(std::get<std::string_view>(value)));
  }
  wire::WriteBytes(out, field, message);
}

void XPlane::AddEvent(int64_t line, std::string_view name, int64_t start_ps, int64_t duration_ps,
                      const Metadata& stats) {
  const size_t offset = event_stats_.size();
  bool is_step = false;
  for (const auto& [key, value] : stats) {
    if (key == kStepStat && value == MetadataValue(int64_t{1})) {
      is_step = true;
    } else {
      WriteStat(event_stats_, event::kStats, key, value);
    }
  }
  lines_[line].events.push_back({start_ps, std::max<int64_t>(duration_ps, 0), event_names_.Id(name),
                                 offset, event_stats_.size() - offset, is_step});
}

void XPlane::AddStat(std::string_view key, const MetadataValue& value) {
  WriteStat(fields_, plane::kStats, key, value);
}

void XPlane::AddProgram(int64_t id, std::string_view name, std::string_view hlo_proto) {
  std::string message, stats;
  wire::WriteInteger(message, stat::kMetadataId, stat_names_.Id("Hlo Proto"));
  wire::WriteBytes(message, stat::kBytes, hlo_proto);
  wire::WriteBytes(stats, metadata::kStats, message);
  const std::string label = std::string(name) + "(" + std::to_string(id) + ")";
  WriteMetadata(fields_, plane::kEventMetadata, id, label, stats);
}

// A step hands work to other threads, so it is looked for on every line. Steps of one name on
// several lines are replicas, and stay steps.
void XPlane::KeepOutermostSteps() {
  std::vector<std::pair<Event*, const Line*>> steps;
  for (auto& [id, line] : lines_) {
    for (Event& event : line.events) {
      if (event.is_step) steps.emplace_back(&event, &line);
    }
  }
  std::stable_sort(steps.begin(), steps.end(), [](const auto& a, const auto& b) {
    return a.first->start_ps < b.first->start_ps;
  });
  const auto end = [](const Event* event) { return event->start_ps + event->duration_ps; };
  std::pair<const Event*, const Line*> outer;
  for (const auto& [step, line] : steps) {
    if (outer.first != nullptr && step->start_ps < end(outer.first)) {
      step->is_step = line != outer.second && step->name == outer.first->name;
      if (!step->is_step || end(step) < end(outer.first)) continue;
    }
    outer = {step, line};
  }
}

std::string XPlane::SerializeLine(int64_t id, const Line& line, int64_t origin_ns) {
  std::string out, message;
  wire::WriteInteger(out, line::kId, id);
  wire::WriteText(out, line::kName, line.name);
  wire::WriteInteger(out, line::kTimestampNs, origin_ns);
  for (const Event& event : line.events) {
    message.clear();
    wire::WriteInteger(message, event::kMetadataId, event.name);
    wire::WriteInteger(message, event::kOffsetPs, event.start_ps);
    wire::WriteInteger(message, event::kDurationPs, event.duration_ps);
    message.append(event_stats_, event.stats_offset, event.stats_bytes);
    if (event.is_step) WriteStat(message, event::kStats, kStepStat, int64_t{1});
    wire::WriteBytes(out, line::kEvents, message);
  }
  return out;
}

std::string XPlane::Serialize(int64_t id, int64_t origin_ns) {
  for (auto& [line_id, line] : lines_) {
    std::stable_sort(line.events.begin(), line.events.end(), [](const Event& a, const Event& b) {
      return a.start_ps != b.start_ps ? a.start_ps < b.start_ps : a.duration_ps > b.duration_ps;
    });
  }
  KeepOutermostSteps();
  std::string out;
  wire::WriteInteger(out, plane::kId, id);
  wire::WriteText(out, plane::kName, name_);
  for (const auto& [line_id, line] : lines_) {
    wire::WriteBytes(out, plane::kLines, SerializeLine(line_id, line, origin_ns));
  }
  out += fields_;
  if (dropped_ > 0) WriteStat(out, plane::kStats, "dropped_events", dropped_);
  for (size_t i = 0; i < event_names_.all.size(); ++i) {
    WriteMetadata(out, plane::kEventMetadata, i + 1, event_names_.all[i]);
  }
  for (size_t i = 0; i < stat_names_.all.size(); ++i) {
    WriteMetadata(out, plane::kStatMetadata, i + 1, stat_names_.all[i]);
  }
  return out;
}

XPlane& XSpace::Plane(std::string_view name) {
  for (XPlane& plane : planes_) {
    if (plane.name() == name) return plane;
  }
  return planes_.emplace_back(name);
}

std::string XSpace::Serialize(std::string_view hostname, int64_t origin_ns) {
  std::string out;
  int64_t id = 0;
  for (XPlane& plane : planes_) {
    wire::WriteBytes(out, space::kPlanes, plane.Serialize(id++, origin_ns));
    if (plane.dropped() == 0) continue;
    wire::WriteText(out, space::kWarnings,
                    std::to_string(plane.dropped()) + " events of " + plane.name() +
                        " were dropped because a buffer was full. Profile a shorter time, or "
                        "raise the option max_events.");
  }
  for (const std::string& warning : warnings_) wire::WriteText(out, space::kWarnings, warning);
  wire::WriteText(out, space::kHostnames, hostname);
  return out;
}

}  // namespace profiler
