#include "config/yaml_documents.hpp"

#include <yaml-cpp/eventhandler.h>

#include <sstream>

namespace ddpbench {
namespace {

constexpr int kDeepest = 64;

class ShapeCheck final : public YAML::EventHandler {
 public:
  /// At a comma outside brackets, yaml-cpp finds empty documents until memory runs out.
  void OnDocumentStart(const YAML::Mark& mark) override {
    if (mark.pos == document_start_) throw YAML::ParserException(mark, "a stray comma or bracket");
    document_start_ = mark.pos;
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/,
                       YAML::anchor_t /*anchor*/, YAML::EmitterStyle::value /*style*/) override {
    descend(mark);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                  YAML::EmitterStyle::value /*style*/) override {
    descend(mark);
  }
  void OnSequenceEnd() override { --depth_; }
  void OnMapEnd() override { --depth_; }

  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& /*mark*/, YAML::anchor_t /*anchor*/) override {}
  void OnAlias(const YAML::Mark& /*mark*/, YAML::anchor_t /*anchor*/) override {}
  void OnScalar(const YAML::Mark& /*mark*/, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                const std::string& /*value*/) override {}

 private:
  void descend(const YAML::Mark& mark) {
    if (++depth_ <= kDeepest) return;
    throw YAML::ParserException(mark, "nested deeper than " + std::to_string(kDeepest) + " levels");
  }

  int document_start_ = -1;
  int depth_ = 0;
};

}  // namespace

std::vector<YAML::Node> load_yaml_documents(const std::string& text) {
  std::istringstream stream(text);
  YAML::Parser parser(stream);
  ShapeCheck check;
  while (parser.HandleNextDocument(check)) {
  }
  return YAML::LoadAll(text);
}

}  // namespace ddpbench
