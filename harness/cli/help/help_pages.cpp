#include "cli/help/help_pages.hpp"

#include <map>

namespace ddpbench {

HelpPage help_page(std::string_view command) {
  static const std::map<std::string_view, HelpPage> pages = {
      {"",
       {{{"watch -- python train.py", "where does my job's time go?"},
         {"diagnose -- python train.py", "what would make it faster?"},
         {"report train.log", "what does this log say?"},
         {"compare a40 a100", "which machine is faster, and why?"}}}},
      {"watch",
       {{{"watch -- python train.py", "the whole job"},
         {"watch --steps 200 -- torchrun --nproc-per-node 8 train.py", "200 steps on 8 GPUs"}}}},
      {"run",
       {{{"run --np 8 --data PHOTOS", "ResNet-50 on 8 GPUs, one folder per class"},
         {"run --workload resnet18 --precision fp32", "another model and precision"},
         {"run --data synthetic --channels-last", "no loader: the GPU alone"},
         {"run job.yaml --batch-size 256", "settings from a file; flags win"}},
        "workload batch-size precision channels-last sync-bn engine data workers steps epochs "
        "profile label"}},
      {"sweep",
       {{{"sweep configs/compare-machines.yaml --np 8 --label a100 --out a100", "for `compare`"},
         {"sweep my.yaml --dry-run", "only list the cases"},
         {"sweep --repeats 5 --batch-size 256", "one case, five times"}},
        "workload batch-size data steps repeats label"}},
      {"diagnose",
       {{{"diagnose -- torchrun --nproc-per-node 8 train.py", "your own job"},
         {"diagnose --np 8 --data PHOTOS --batch-size 128 --workers 4", "ResNet-50, set up alike"}},
        "workload batch-size precision channels-last sync-bn data workers label"}},
      {"diagnose --",
       {{{"diagnose -- python train.py", "about 3 minutes"},
         {"diagnose --budget 600 -- torchrun --nproc-per-node 8 train.py",
          "for a slow start-up"}}}},
      {"allreduce",
       {{{"allreduce --np 8", "bandwidth and latency by message size"},
         {"allreduce --np 8 --pairs", "find a slow link between two GPUs"}},
        "workload bucket-mib grad-compression label"}},
      {"loader",
       {{{"loader --np 8 --data PHOTOS", "can the cores and the disk feed 8 GPUs?"},
         {"loader --data PHOTOS --images-per-s 20000", "how many cores does that rate need?"}},
        "workload batch-size data image-size decoder workers label"}},
      {"machine",
       {{{"machine", "GPUs, CPUs, links and software"},
         {"machine --measure --np 8", "are the GPUs as fast as they should be?"},
         {"machine --data PHOTOS", "also the storage under that folder"}}}},
      {"report",
       {{{"report results/FOLDER", "a result or a sweep"},
         {"report results/FOLDER --out report.html", "as a page with charts"},
         {"report train.log --global-batch 1024", "a log that does not state its batch"},
         {"report traces/", "PyTorch profiler traces"}},
        "global-batch world-size"}},
      {"compare",
       {{{"compare a40 a100 --out report.html", "which is faster, and why?"},
         {"compare a40 a100 --price a40=6 --price a100=12", "which is cheaper?"},
         {"compare before after --strict", "fail a CI job on a slowdown"}},
        "global-batch"}},
      {"predict",
       {{{"predict results/RUN --link results/ALLREDUCE --ranks 8,16,64", "a measured link"},
         {"predict results/RUN --latency-us 5 --bandwidth-gb-per-s 12.5", "100 Gbit/s"}}}},
      {"import",
       {{{"import train.log --label a100 --out a100", "a training log"},
         {"import my.log --step-field iter --time-field dt --time-unit ms", "name its fields"},
         {"import traces/", "PyTorch profiler traces"}},
        "global-batch world-size step-field time-field interval-field clock-field data-field "
        "batch-field time-unit"}},
      {"setup", {{{"setup", "once, after pip install"}}}}};
  const auto found = pages.find(command);
  return found == pages.end() ? HelpPage{} : found->second;
}

const std::vector<HelpGroup>& command_groups() {
  static const std::vector<HelpGroup> groups = {
      {"Commands for your own job", "watch diagnose"},
      {"Commands that measure this machine", "setup run sweep loader allreduce machine"},
      {"Commands that read results and logs", "report compare fleet trend predict import"}};
  return groups;
}

const std::vector<HelpGroup>& flag_groups() {
  static const std::vector<HelpGroup> groups = {
      {"Model",
       "workload batch-size global-batch precision channels-last sync-bn engine cudnn-benchmark "
       "weights memory-limit-mib"},
      {"Data", "data workers image-size decoder class-map"},
      {"What to measure", "steps warmup epochs repeats profile timers"},
      {"Training",
       "optimizer lr momentum weight-decay seed accumulate lr-schedule lr-warmup-epochs "
       "average-bn target-accuracy metrics-every"},
      {"Communication", "bucket-mib grad-compression"},
      {"Ranks", "np world-size device bind-cores timeout"},
      {"Testing", "share-gpu force-collectives inject"},
      {"Output", "out label format anonymize verbose"}};
  return groups;
}

}  // namespace ddpbench
