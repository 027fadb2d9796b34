// Keeps a record's contents in step with the files and pipes of a running build.
//
// Content is saved as late as possible: when a file that somebody has read is about to change or go. What outlives the
// build is never copied, and is hashed only if a difference leads to it.
#pragma once

#include <sys/stat.h>

#include <map>

#include "rebuild/record/record.h"

namespace binsmith::rebuild {

// A regular file or a pipe that a stopped thread uses, and a path that leads to it.
struct Handle {
  std::string link;
  struct stat status{};

  static std::optional<Handle> at(std::string path, bool follows_links = true);
  static std::optional<Handle> of(trace::Tid thread, int64_t descriptor);
};

class Files {
 public:
  Files(Record& record, Spool& spool) : record_(record), spool_(spool) {}

  void create(const Handle& file, ActorId opener);
  void join(const Handle& one_end, const Handle& other_end, ActorId opener);

  bool knows(const Handle& file) const { return find(file) != none; }

  // False if this build did not write it.
  bool read(const Handle& file, ActorId reader, Order now);

  // Call before the write. Returns the content if written() is to be given the bytes.
  std::optional<ContentId> prepare_write(const Handle& file, ActorId writer, Order now);
  void written(ContentId id, ActorId writer, std::optional<Bytes> bytes);

  // Call before it is truncated, or loses its last name.
  void save(const Handle& file);

  void renamed(const Handle& file, const std::string& path);

  // Notes that `maker` made something at an absolute path, and returns that as the record spells it.
  std::string note_made(const std::string& path, ActorId maker);

  // The build has ended, and its site, which is the folder above its root, was moved to `site`.
  void finish(const std::string& site);

  std::string spelled(std::string_view path) const;

 private:
  using Inode = std::pair<dev_t, ino_t>;

  static Inode inode_of(const Handle& file) { return {file.status.st_dev, file.status.st_ino}; }
  ContentId find(const Handle& file) const;
  ContentId add(const Handle& file, Content content);
  void seal(Content& content, const std::string& link);

  Record& record_;
  Spool& spool_;
  std::map<Inode, ContentId> current_;
  std::unordered_set<uint64_t> readings_;
};

}  // namespace binsmith::rebuild
