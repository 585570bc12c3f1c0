#include "export/database.h"

#include <fcntl.h>
#include <fmt/format.h>

#include <algorithm>
#include <filesystem>

namespace latescope {
namespace {

// Running a statement costs more than a row does.
constexpr size_t kRowsAtOnce = 64;

std::string repeated(const std::string& item, size_t count) {
  return fmt::to_string(fmt::join(std::vector(count, item), ","));
}

}  // namespace

// SQLite opens files only by name, which in a folder of others' could be made to lead anywhere.
Database::Database() {
  std::error_code ignored;
  std::string folder = std::filesystem::temp_directory_path(ignored) / "latescope-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) {
    status_ = fail_errno("cannot create {}", folder);
    return;
  }
  folder_ = folder;
  sqlite3* connection = nullptr;
  const int code =
      sqlite3_open_v2((folder_ + "/db").c_str(), &connection,
                      SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(connection);
  check(code);
  execute("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; BEGIN");
}

Database::~Database() {
  if (std::error_code ignored; !folder_.empty()) std::filesystem::remove_all(folder_, ignored);
}

void Database::check(int code) {
  if (status_ && code != SQLITE_OK && code != SQLITE_DONE) {
    status_ =
        fail("cannot build the database in {}: {}", folder_, sqlite3_errmsg(connection_.get()));
  }
}

void Database::execute(const std::string& sql) {
  if (status_) check(sqlite3_exec(connection_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

Database::Table& Database::table(const std::string& name, const std::string& columns) {
  execute(fmt::format("CREATE TABLE {} ({})", name, columns));
  Table& table = tables_.emplace_back();
  table.database_ = this;
  table.name_ = name;
  table.width_ = std::ranges::count(columns, ',') + 1;
  return table;
}

void Database::Table::add(std::span<const Value> row) {
  rows_.insert(rows_.end(), row.begin(), row.end());
  if (rows_.size() == kRowsAtOnce * width_) flush();
}

void Database::Table::flush() {
  if (!rows_.empty() && (!insert_ || rows_.size() != kRowsAtOnce * width_)) {
    const std::string sql =
        fmt::format("INSERT INTO {} VALUES {}", name_,
                    repeated('(' + repeated("?", width_) + ')', rows_.size() / width_));
    sqlite3_stmt* statement = nullptr;
    database_->check(
        sqlite3_prepare_v2(database_->connection_.get(), sql.c_str(), -1, &statement, nullptr));
    insert_.reset(statement);
  }
  if (!rows_.empty() && database_->is_sound()) {
    for (int index = 0; const Value& value : rows_) {
      if (const auto* number = std::get_if<int64_t>(&value)) {
        sqlite3_bind_int64(insert_.get(), ++index, *number);
      } else if (const auto* text = std::get_if<std::string_view>(&value)) {
        sqlite3_bind_text64(insert_.get(), ++index, text->data(), text->size(), SQLITE_STATIC,
                            SQLITE_UTF8);
      } else {
        sqlite3_bind_null(insert_.get(), ++index);
      }
    }
    database_->check(sqlite3_step(insert_.get()));
    sqlite3_reset(insert_.get());
  }
  rows_.clear();
}

Result<> Database::save(int fd) {
  for (Table& table : tables_) table.flush();
  execute("COMMIT");
  LS_TRY(status_);
  LS_LET(file, Fd::open(folder_ + "/db", O_RDONLY));
  return copy_all(file.get(), fd);
}

}  // namespace latescope
