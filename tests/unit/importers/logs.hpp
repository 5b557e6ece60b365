#pragma once

#include <algorithm>
#include <array>
#include <cstdio>
#include <functional>
#include <string>
#include <vector>

#include "../scratch.hpp"
#include "importers/inputs.hpp"

// Logs as each tool prints them, made from known step times.
namespace ddpbench {

using Lines = std::vector<std::string>;

inline Lines operator+(Lines first, const Lines& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

template <class... Values>
std::string printed(const char* pattern, Values... values) {
  std::array<char, 1000> text{};
  std::snprintf(text.data(), text.size(), pattern, values...);
  return text.data();
}

/// One epoch of one rank. Its first step takes `startup_s` longer, all of it waiting for data.
struct Job {
  double step_s = 0.4;  ///< With data_s, without a stall.
  double data_s = 0.01;
  double startup_s = 30;
  double stall_s = 0;  ///< Added to steps 3, 13, 23, ...
  bool stall_is_data = false;
  int batch = 1024;
  int epoch = 0;
  int steps = 201;
  int steps_per_epoch = 5005;
  int every = 10;

  double stall(int i) const { return i % 10 == 3 ? stall_s : 0; }
  double time(int i) const { return step_s + stall(i) + (i == 0 ? startup_s : 0); }
  double data(int i) const {
    return data_s + (stall_is_data ? stall(i) : 0) + (i == 0 ? startup_s : 0);
  }
  /// Means over steps `first` to `last`.
  double mean_time(int first, int last) const { return mean(&Job::time, first, last); }
  double mean_data(int first, int last) const { return mean(&Job::data, first, last); }

  Lines each_print(int first, const std::function<std::string(int)>& print) const {
    Lines lines;
    for (int i = first; i < steps; i += every) lines.push_back(print(i));
    return lines;
  }

 private:
  double mean(double (Job::*of)(int) const, int first, int last) const {
    double sum = 0;
    for (int i = first; i <= last; ++i) sum += (this->*of)(i);
    return sum / (last - first + 1);
  }
};

inline Lines timm_log(const Job& job) {
  return job.each_print(0, [&](int i) {
    return printed(
        "Train: %d [%4d/%d (%3.0f%%)]  Loss: 6.91 (6.92)  Time: %.3fs, %7.2f/s  (%.3fs, %7.2f/s)  "
        "LR: 1.000e-01  Data: %.3f (%.3f)",
        job.epoch, i, job.steps_per_epoch, 100.0 * i / job.steps_per_epoch, job.time(i),
        job.batch / job.time(i), job.mean_time(0, i), job.batch / job.mean_time(0, i), job.data(i),
        job.mean_data(0, i));
  });
}

/// Current versions pad their figures and count steps from 1.
inline Lines example_log(const Job& job, bool current = true) {
  return job.each_print(0, [&](int i) {
    return printed(current ? "Epoch: [%d][%4d/%d]\tTime %6.3f (%6.3f)\tData %6.3f (%6.3f)\tLoss nan"
                           : "Epoch: [%d][%d/%d]\tTime %.3f (%.3f)\tData %.3f (%.3f)\tLoss 6.9",
                   job.epoch, current ? i + 1 : i, job.steps_per_epoch, job.time(i),
                   job.mean_time(0, i), job.data(i), job.mean_data(0, i));
  });
}

inline Lines apex_log(const Job& job) {
  return job.each_print(job.every - 1, [&](int i) {
    const double time = job.mean_time(i - job.every + 1, i);
    return printed("Epoch: [%d][%d/%d]\tTime %.3f (%.3f)\tSpeed %.3f (%.3f)\tLoss 6.9 (6.9)",
                   job.epoch, i + 1, job.steps_per_epoch, time, job.mean_time(0, i),
                   job.batch / time, job.batch / job.mean_time(0, i));
  });
}

inline Lines early_apex_log(const Job& job) {
  return job.each_print(job.every, [&](int i) {
    return printed(
        "Epoch: [%d][%d/%d]\tTime %.3f (%.3f)\tSpeed %.3f (%.3f)\tData %.3f (%.3f)\tLoss",
        job.epoch, i, job.steps_per_epoch, job.time(i), job.mean_time(0, i),
        job.batch / job.time(i), job.batch / job.mean_time(0, i), job.data(i), job.mean_data(0, i));
  });
}

/// For 8 ranks.
inline Lines torchvision_log(const Job& job) {
  return job.each_print(0, [&](int i) {
    const auto eta = static_cast<int>(job.mean_time(0, i) * (job.steps_per_epoch - i));
    const std::string days = eta < 86400 ? "" : printed("%d days, ", eta / 86400);
    const int first = std::max(0, i - 19);
    return printed(
        "Epoch: [%d]  [%4d/%d]  eta: %s%d:%02d:%02d  lr: 0.1  img/s: %.12f  loss: 6.9 (6.9)  "
        "time: %.4f  data: %.4f  max mem: 3000",
        job.epoch, i, job.steps_per_epoch, days.c_str(), eta / 3600 % 24, eta / 60 % 60, eta % 60,
        job.batch / 8.0 / (job.time(i) - job.data(i)), job.mean_time(first, i),
        job.mean_data(first, i));
  });
}

/// For 8 ranks, starting a minute before the year ends.
inline Lines dle_log(const Job& job) {
  const Lines header = {
      printed("DLL 2023-12-31 23:58:00.0 - PARAMETER data : /d  data_backend : pytorch  arch : "
              "resnet50  batch_size : %d  optimizer_batch_size : -1  amp : True  memory_format : "
              "nhwc  world_size : 8 ",
              job.batch / 8)};
  const Lines steps = job.each_print(job.every - 1, [&](int i) {
    double rate = 0;
    for (int j = i - job.every + 1; j <= i; ++j) rate += job.batch / job.time(j) / job.every;
    const double clock = 23 * 3600 + 59 * 60 + job.mean_time(0, i) * (i + 1);
    const int minutes = static_cast<int>(clock) / 60;
    return printed(
        "DLL %s %02d:%02d:%09.6f - Epoch: %d Iteration: %d  train.loss : 6.9  "
        "train.total_ips : %.2f img/s",
        clock < 86400 ? "2023-12-31" : "2024-01-01", minutes / 60 % 24, minutes % 60,
        clock - 60 * minutes, job.epoch, i + 1, rate);
  });
  const Lines summary = {printed("DLL 2024-01-01 01:00:00.0 - Epoch: %d  train.data_time : %.5f s",
                                 job.epoch, job.mean_data(0, job.steps - 1))};
  return (job.epoch == 0 ? header : Lines{}) + steps + summary;
}

inline std::string text_of(const Lines& lines, const std::string& before = "",
                           const std::string& after = "\n") {
  std::string text;
  for (const std::string& line : lines) text.append(before).append(line).append(after);
  return text;
}

inline std::vector<Result> import_text(const std::string& text, const ImportOptions& options = {}) {
  const Scratch scratch;
  std::vector<Result> results;
  for (const StoredResult& stored : read_input(scratch.write("job.log", text), options).results) {
    results.push_back(stored.result);
  }
  return results;
}

inline Result import_one(const Lines& lines, const ImportOptions& options = {}) {
  const std::vector<Result> results = import_text(text_of(lines), options);
  if (results.size() != 1) throw std::runtime_error(printed("%zu runs", results.size()));
  return results.front();
}

inline double step_ms(const Result& result) { return result.summary.value().step_ms.mean.value(); }
inline double data_ms(const Result& result) {
  return result.summary.value().data_wait_ms.mean.value();
}

}  // namespace ddpbench
