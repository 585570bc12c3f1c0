// A new SQLite database that is filled once and then copied out.
#pragma once

#include <sqlite3.h>

#include <deque>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "base/fd.h"

namespace latescope {

class Database {
 public:
  // Text must last until the database is saved.
  using Value = std::variant<std::nullptr_t, int64_t, std::string_view>;

  class Table {
   public:
    void add(std::span<const Value> row);
    void add(std::initializer_list<Value> row) { add(std::span(row)); }

   private:
    friend class Database;

    void flush();

    Database* database_ = nullptr;
    std::string name_;
    size_t width_ = 0;
    std::vector<Value> rows_;
    Handle<sqlite3_stmt, sqlite3_finalize> insert_;
  };

  // After a failure it does nothing more, and save() says why.
  Database();
  Database(const Database&) = delete;
  Database& operator=(const Database&) = delete;
  ~Database();

  // `columns` is their definitions, as in "id INTEGER, name TEXT".
  Table& table(const std::string& name, const std::string& columns);
  bool is_sound() const { return status_.has_value(); }
  Result<> save(int fd);

 private:
  void check(int code);
  void execute(const std::string& sql);

  std::string folder_;
  Result<> status_;
  Handle<sqlite3, sqlite3_close_v2> connection_;
  std::deque<Table> tables_;
};

}  // namespace latescope
