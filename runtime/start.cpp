// Runs inside an instrumented program, before its own start, without a C library.
//
// It maps the profile over the counters, so that each increment is already in the file. There is nothing to do at exit,
// and so nothing that _exit, a crash, SIGKILL or exec could skip. If anything fails, the counters stay plain memory.
#include "interface.h"

namespace binsmith::runtime {

extern "C" [[gnu::visibility("hidden")]] const Directory directory;
extern "C" [[gnu::visibility("hidden")]] long system_call(long, long, long, long, long, long, long number);

namespace {

#ifdef __x86_64__
enum Call : long {
  read = 0,
  write = 1,
  close = 3,
  lseek = 8,
  mmap = 9,
  munmap = 11,
  pwrite = 18,
  flock = 73,
  ftruncate = 77,
  openat = 257,
  fallocate = 285,
  prlimit = 302
};
constexpr long no_follow = 0400000;
#else
enum Call : long {
  read = 63,
  write = 64,
  close = 57,
  lseek = 62,
  mmap = 222,
  munmap = 215,
  pwrite = 68,
  flock = 32,
  ftruncate = 46,
  openat = 56,
  fallocate = 47,
  prlimit = 261
};
constexpr long no_follow = 0100000;
#endif

constexpr long here = -100;  // AT_FDCWD
constexpr long close_on_exec = 02000000;
constexpr long interrupted = -4;
constexpr long unsupported = -95;
constexpr uint64_t at_secure = 23;
constexpr long longest_path = 4096;
constexpr char folder_variable[] = "BINSMITH_PROFILE_DIR=";

template <typename... Arguments>
long call(Call number, Arguments... arguments) {
  const long values[6] = {(long)arguments...};
  long result = interrupted;
  while (result == interrupted)
    result = system_call(values[0], values[1], values[2], values[3], values[4], values[5], number);
  return result;
}

template <typename T>
T* at(int64_t offset) {
  return reinterpret_cast<T*>(reinterpret_cast<intptr_t>(&directory) + offset);
}

class Text {
 public:
  Text() { bytes_[0] = '\0'; }

  Text& operator+=(char c) {
    if (size_ < longest_path) bytes_[size_++] = c;
    bytes_[size_] = '\0';
    return *this;
  }
  Text& operator+=(const char* more) {
    while (*more != '\0') *this += *more++;
    return *this;
  }

  const char* bytes() const { return bytes_; }
  long size() const { return size_; }

 private:
  char bytes_[longest_path + 1];
  long size_ = 0;
};

// Takes an environment a byte at a time, with a zero after each variable.
class FolderFinder {
 public:
  explicit FolderFinder(Text& folder) : folder_(folder) {}

  void take(char c) {
    if (c == '\0') {
      matched_ = folder_.size() == 0 ? 0 : -1;
    } else if (matched_ == sizeof folder_variable - 1) {
      folder_ += c;
    } else if (matched_ >= 0) {
      matched_ = c == folder_variable[matched_] ? matched_ + 1 : -1;
    }
  }

 private:
  Text& folder_;
  long matched_ = 0;
};

bool is_trusted(const uint64_t* auxiliary) {
  for (; auxiliary[0] != 0; auxiliary += 2) {
    if (auxiliary[0] == at_secure) return auxiliary[1] == 0;
  }
  return false;
}

// argc, the arguments, the environment and the auxiliary vector, with a zero after each list.
void find_folder_on_stack(const uint64_t* stack, Text& folder) {
  const uint64_t* environment = stack + stack[0] + 2;
  const uint64_t* end = environment;
  while (*end != 0) ++end;
  if (!is_trusted(end + 1)) return;
  FolderFinder finder(folder);
  for (; environment != end; ++environment) {
    for (const char* c = reinterpret_cast<const char*>(*environment); *c != '\0'; ++c) finder.take(*c);
    finder.take('\0');
  }
}

// Only glibc hands a library the environment.
void find_folder_in_proc(Text& folder) {
  uint64_t words[128];
  long file = call(openat, here, "/proc/self/auxv", close_on_exec);
  const long size = call(read, file, words, sizeof words - 16);
  call(close, file);
  if (size <= 0) return;
  words[size / 16 * 2] = 0;
  if (!is_trusted(words)) return;
  FolderFinder finder(folder);
  file = call(openat, here, "/proc/self/environ", close_on_exec);
  for (long count = 0; (count = call(read, file, words, sizeof words)) > 0;) {
    for (long index = 0; index < count; ++index) finder.take(reinterpret_cast<const char*>(words)[index]);
  }
  call(close, file);
}

bool write_at(long file, const void* bytes, uint64_t size, uint64_t offset) {
  for (uint64_t done = 0; done < size;) {
    const long count = call(pwrite, file, static_cast<const char*>(bytes) + done, size - done, offset + done);
    if (count <= 0) return false;
    done += static_cast<uint64_t>(count);
  }
  return true;
}

// Without its blocks reserved, a full disk would kill the program with SIGBUS at some later increment.
bool create(long file, const ProfileHeader& header) {
  const uint64_t size = map_offset(header) + header.map_size;
  uint64_t limit[2] = {0, 0};
  if (call(prlimit, 0, 1, 0, limit) == 0 && limit[0] < size) return false;  // Or SIGXFSZ would.
  const long reserved = call(fallocate, file, 0, 0, size);
  bool is_done = reserved == 0;
  if (reserved == unsupported) {
    const char* zeros = reinterpret_cast<const char*>(call(mmap, 0, map_offset(header), 1, 0x22, -1, 0));
    is_done = write_at(file, zeros, map_offset(header), 0);
    call(munmap, zeros, map_offset(header));
  }
  is_done = is_done && write_at(file, &header + 1, header.map_size, map_offset(header)) &&
            write_at(file, &header, sizeof header, 0);
  if (!is_done) call(ftruncate, file, 0);
  return is_done;
}

// Returns why it did not, or null.
const char* map_profile(long file, const ProfileHeader& header) {
  constexpr long read_and_write = 3;
  constexpr long shared = 1;
  constexpr long fixed = 0x10;
  const long size = call(lseek, file, 0, 2);
  if (size <= 0 && !create(file, header)) return " cannot be written";
  if (size > 0 && static_cast<uint64_t>(size) != map_offset(header) + header.map_size)
    return " is not this build's profile";
  const long address = call(mmap, 0, map_offset(header), read_and_write, shared, file, 0);
  if (address < 0) return " cannot be mapped";

  auto* stored = reinterpret_cast<uint64_t*>(address);
  constexpr uint64_t runs = sizeof header / 8 - 1;
  bool is_ours = true;
  bool is_blank = true;  // Whoever was creating it was killed.
  for (uint64_t word = 0; word < runs; ++word) {
    is_ours = is_ours && stored[word] == reinterpret_cast<const uint64_t*>(&header)[word];
    is_blank = is_blank && stored[word] == 0;
  }
  is_ours = is_ours || (is_blank && create(file, header));
  if (is_ours) {
    // Resolvers of indirect functions, and other libraries' constructors, have already run some of our code.
    uint64_t* early = at<uint64_t>(directory.counters);
    early[runs] = 1;
    for (uint64_t word = runs; word <= runs + header.counters; ++word) {
      if (early[word] != 0) __atomic_fetch_add(&stored[word], early[word], __ATOMIC_RELAXED);
    }
    call(mmap, early, map_offset(header), read_and_write, shared | fixed, file, 0);
  }
  call(munmap, address, map_offset(header));
  return is_ours ? nullptr : " is not this build's profile";
}

}  // namespace

// `stack` is as the kernel left it, or null in a library.
extern "C" [[gnu::visibility("hidden")]] void start(const uint64_t* stack) {
  if (at<ProfileHeader>(directory.counters)->version != 0) return;  // A library that is also a program starts twice.
  const ProfileHeader& header = *at<ProfileHeader>(directory.new_profile);
  const char* name = reinterpret_cast<const char*>(&header + 1) + header.map_size;
  Text path;
  stack != nullptr ? find_folder_on_stack(stack, path) : find_folder_in_proc(path);
  for (const char* c = name; path.size() > 0 && *c != '\0'; ++c) name = *c == '/' ? c : name;
  path += name;

  constexpr long for_creating = 02 | 0100 | 0400 | 04000;  // O_RDWR, O_CREAT, O_NOCTTY, O_NONBLOCK
  constexpr long lock = 2;
  constexpr long unlock = 8;
  const long file = call(openat, here, path.bytes(), for_creating | no_follow | close_on_exec, 0666);
  const char* trouble = " cannot be opened";
  if (file >= 0) {
    call(flock, file, lock);
    trouble = map_profile(file, header);
    call(flock, file, unlock);  // The mapping would keep it.
    call(close, file);
  }
  if (trouble == nullptr) return;
  Text message;
  (((message += "binsmith: ") += path.bytes()) += trouble) += ", so this run is not counted\n";
  call(write, 2, message.bytes(), message.size());
}

}  // namespace binsmith::runtime
