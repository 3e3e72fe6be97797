// Builds an XSpace, the format of profiler/protos/xplane.proto, without the protobuf library.
// Times are picoseconds since the profile began. Text that isn't UTF-8 is repaired.

#ifndef HLOX_PROFILER_LIB_XPLANE_WRITER_H_
#define HLOX_PROFILER_LIB_XPLANE_WRITER_H_

#include <cstdint>
#include <deque>
#include <map>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "profiler/lib/span_text.h"

namespace profiler {

inline constexpr std::string_view kHostPlane = "/host:CPU";

class XPlane {
 public:
  explicit XPlane(std::string_view name) : name_(name) {}
  XPlane(const XPlane&) = delete;
  XPlane& operator=(const XPlane&) = delete;

  const std::string& name() const { return name_; }

  // A line is a thread or a stream.
  void NameLine(int64_t line, std::string_view name) { lines_[line].name = name; }

  // Events may be added in any order. Of two with equal times, the first encloses the second.
  // The stat `_r` marks a step, and is left out of an event that is part of another step.
  void AddEvent(int64_t line, std::string_view name, int64_t start_ps, int64_t duration_ps,
                const Metadata& stats = {});

  void AddStat(std::string_view key, const MetadataValue& value);

  // For the plane /host:metadata: a serialized HloProto, under the name `name(id)`.
  void AddProgram(int64_t id, std::string_view name, std::string_view hlo_proto);

  // Adds to the plane's stat `dropped_events`.
  void CountDropped(int64_t events) { dropped_ += events; }
  int64_t dropped() const { return dropped_; }

  std::string Serialize(int64_t id, int64_t origin_ns);

 private:
  // Numbers strings from 1.
  struct Names {
    int64_t Id(std::string_view name);

    std::deque<std::string> all;
    std::unordered_map<std::string_view, int64_t> ids;
  };
  struct Event {
    int64_t start_ps, duration_ps;
    int64_t name;
    size_t stats_offset, stats_bytes;  // Within `event_stats_`.
    bool is_step;
  };
  struct Line {
    std::string name;
    std::vector<Event> events;
  };

  void WriteStat(std::string& out, int field, std::string_view key, const MetadataValue& value);
  void KeepOutermostSteps();
  std::string SerializeLine(int64_t id, const Line& line, int64_t origin_ns);

  const std::string name_;
  std::map<int64_t, Line> lines_;
  Names event_names_, stat_names_;
  std::string event_stats_;
  std::string fields_;  // The plane's own stats and programs, serialized.
  int64_t dropped_ = 0;
};

class XSpace {
 public:
  // Adds the plane if there is none of this name.
  XPlane& Plane(std::string_view name);

  void AddProgram(int64_t id, std::string_view name, std::string_view hlo_proto) {
    Plane("/host:metadata").AddProgram(id, name, hlo_proto);
  }
  void AddWarning(std::string_view text) { warnings_.emplace_back(text); }

  // `origin_ns` is the timestamp that is given to the beginning of the profile.
  std::string Serialize(std::string_view hostname, int64_t origin_ns);

 private:
  std::deque<XPlane> planes_;
  std::vector<std::string> warnings_;
};

}  // namespace profiler

#endif  // HLOX_PROFILER_LIB_XPLANE_WRITER_H_
