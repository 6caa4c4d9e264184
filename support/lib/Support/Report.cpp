//===- Report.cpp - Diagnostics and data on their way to Python -----------===//

#include "graft/Support/Report.h"

#include "mlir/IR/BuiltinAttributes.h"

using namespace mlir;
using namespace graft;
namespace json = llvm::json;

static bool isReadByPython() { return std::getenv("GRAFT_REPORT_JSON"); }

static void send(json::Object record) {
  std::string line;
  llvm::raw_string_ostream(line)
      << "\ngraft-report: " << json::Value(std::move(record)) << "\n";
  llvm::errs() << line;
}

void graft::publish(StringRef key, json::Value value) {
  if (isReadByPython())
    send(json::Object{{"key", key}, {"value", std::move(value)}});
  else
    llvm::errs() << key << " = " << value << "\n";
}

json::Array graft::describeLocation(Location loc) {
  json::Array lines;
  loc->walk([&](Location nested) {
    if (auto file = dyn_cast<FileLineColRange>(nested))
      lines.push_back(
          json::Array{file.getFilename().getValue(), file.getStartLine()});
    return WalkResult::advance();
  });
  return lines;
}

/// "file:line: ", or nothing.
static std::string formatPlace(Location loc) {
  auto file = loc->findInstanceOf<FileLineColRange>();
  return file ? (file.getFilename().getValue() + ":" +
                 Twine(file.getStartLine()) + ": ")
                    .str()
              : "";
}

static void print(Diagnostic &diagnostic) {
  constexpr const char *severities[] = {"note", "warning", "error", "remark"};
  const char *severity = severities[static_cast<int>(diagnostic.getSeverity())];
  Location loc = diagnostic.getLocation();
  std::string message = diagnostic.str();
  for (Diagnostic &note : diagnostic.getNotes()) {
    Location place = note.getLocation();
    message += "\n" + (place == loc ? "" : formatPlace(place));
    message += "note: " + note.str();
  }
  if (isReadByPython()) {
    send(json::Object{{"severity", severity},
                      {"message", message},
                      {"where", describeLocation(loc)}});
    return;
  }
  llvm::errs() << formatPlace(loc) << severity << ": " << message << "\n";
}

Report::Report(MLIRContext *context) : ScopedDiagnosticHandler(context, print) {
  context->printOpOnDiagnostic(false);
}

void Report::beginStep(size_t index) {
  if (isReadByPython())
    send(json::Object{{"step", index}});
}

void Report::noteChange() {
  if (isReadByPython())
    send(json::Object{{"changed", true}});
}

void Report::noteFactRead(int64_t parameter, StringRef fact) {
  if (isReadByPython())
    send(json::Object{{"fact", fact}, {"parameter", parameter}});
}

void Report::noteHiddenArgument(StringRef name, StringRef type) {
  if (isReadByPython())
    send(json::Object{{"hidden", name}, {"type", type}});
}
