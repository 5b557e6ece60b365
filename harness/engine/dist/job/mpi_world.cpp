#include "engine/dist/job/mpi_world.hpp"

// Only the C interface is linked.
#define OMPI_SKIP_MPICXX
#define MPICH_SKIP_MPICXX

#include <dlfcn.h>
#include <fmt/format.h>
#include <mpi.h>

#include <array>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "engine/dist/job/network.hpp"
#include "support/errors.hpp"
#include "support/text.hpp"

namespace ddpbench::mpi {
namespace {

/// The folder above the one that holds the MPI library in use.
std::optional<std::filesystem::path> install_prefix() {
  Dl_info library{};
  if (dladdr(dlsym(RTLD_DEFAULT, "PMPI_Init"), &library) == 0) return std::nullopt;
  return (std::filesystem::path(library.dli_fname).parent_path() / "..").lexically_normal();
}

/// Whether the user or the site has chosen Open MPI's interfaces. Open MPI turns TCP off if it is
/// given both a list to use and a list to avoid.
bool interfaces_are_chosen() {
  if (environment("OMPI_MCA_btl_tcp_if_include") || environment("OMPI_MCA_btl_tcp_if_exclude")) {
    return true;
  }
  const std::filesystem::path home = environment("HOME").value_or("/");
  for (const std::filesystem::path& file :
       {home / ".openmpi/mca-params.conf",
        install_prefix().value_or("/") / "etc/openmpi-mca-params.conf",
        std::filesystem::path("/etc/openmpi/openmpi-mca-params.conf")}) {
    std::ifstream lines(file);
    for (std::string line; std::getline(lines, line);) {
      if (trim(line).starts_with("btl_tcp_if_")) return true;
    }
  }
  return false;
}

/// Open MPI takes two hosts' docker0 for one network, sends to itself, and then waits in silence.
void avoid_local_bridges() {
  std::string bridges;
  for (const NetworkInterface& found : network_interfaces()) {
    if (is_local_bridge(found.name)) bridges += "," + found.name;
  }
  if (bridges.empty() || interfaces_are_chosen()) return;
  setenv("OMPI_MCA_btl_tcp_if_exclude", ("127.0.0.1/8" + bridges).c_str(), 1);
}

}  // namespace

void check(int status) {
  if (status == MPI_SUCCESS) return;
  std::array<char, MPI_MAX_ERROR_STRING> text{};
  int length = 0;
  MPI_Error_string(status, text.data(), &length);
  throw std::runtime_error(fmt::format("MPI: {}", text.data()));
}

void start(const Launch& launch) {
  // Open MPI's TCP transport would listen on every address, even where it carries nothing.
  if (launch.single_host) setenv("OMPI_MCA_btl", "self,vader", 0);
  if (!launch.single_host) avoid_local_bridges();
  int provided = 0;
  check(MPI_Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &provided));
  MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_RETURN);
  if (provided < MPI_THREAD_SERIALIZED) throw std::runtime_error("this MPI does not allow threads");
  int size = 0;
  check(MPI_Comm_size(MPI_COMM_WORLD, &size));
  if (size != launch.size) {
    throw InputError(fmt::format("{} started {} ranks, but {} sees {}: use that library's mpirun",
                                 launch.launcher, launch.size, library_version(), size));
  }
}

void finish() { MPI_Finalize(); }

void greet_neighbours(const Launch& launch) {
  const char sent = 0;
  char received = 0;
  const int next = (launch.rank + 1) % launch.size;
  const int previous = (launch.rank + launch.size - 1) % launch.size;
  check(MPI_Sendrecv(&sent, 1, MPI_CHAR, next, 0, &received, 1, MPI_CHAR, previous, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE));
}

std::string interface_advice() {
  return fmt::format(
      "Set OMPI_MCA_btl_tcp_if_include to an interface that joins all hosts, and check the "
      "firewall; {}",
      describe_interfaces());
}

std::string broadcast(std::string text) {
  auto length = static_cast<int>(text.size());
  check(MPI_Bcast(&length, 1, MPI_INT, 0, MPI_COMM_WORLD));
  text.resize(static_cast<std::size_t>(length));
  check(MPI_Bcast(text.data(), length, MPI_CHAR, 0, MPI_COMM_WORLD));
  return text;
}

std::string launcher() {
  const auto prefix = install_prefix();
  std::error_code ignored;
  if (!prefix || !std::filesystem::exists(*prefix / "bin/mpirun", ignored)) return "mpirun";
  return *prefix / "bin/mpirun";
}

std::string library_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  const std::string_view whole = text.data();
  return std::string(trim(whole.substr(0, whole.find_first_of(",\n"))));
}

}  // namespace ddpbench::mpi
