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

#include "support/errors.hpp"
#include "support/text.hpp"

namespace ddpbench::mpi {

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

std::string broadcast(std::string text) {
  auto length = static_cast<int>(text.size());
  check(MPI_Bcast(&length, 1, MPI_INT, 0, MPI_COMM_WORLD));
  text.resize(static_cast<std::size_t>(length));
  check(MPI_Bcast(text.data(), length, MPI_CHAR, 0, MPI_COMM_WORLD));
  return text;
}

std::string launcher() {
  Dl_info library{};
  if (dladdr(dlsym(RTLD_DEFAULT, "PMPI_Init"), &library) == 0) return "mpirun";
  const auto beside = std::filesystem::path(library.dli_fname).parent_path() / "../bin/mpirun";
  std::error_code ignored;
  return std::filesystem::exists(beside, ignored) ? beside.lexically_normal().string() : "mpirun";
}

std::string library_version() {
  std::array<char, MPI_MAX_LIBRARY_VERSION_STRING> text{};
  int length = 0;
  MPI_Get_library_version(text.data(), &length);
  const std::string_view whole = text.data();
  return std::string(trim(whole.substr(0, whole.find_first_of(",\n"))));
}

}  // namespace ddpbench::mpi
