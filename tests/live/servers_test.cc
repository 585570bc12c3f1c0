// Debian's unmodified servers under load, healthy and not. The machine has hiccups of its own, so
// these look only at stalls longer than those.
#include "support/servers.h"

#include "live/live.h"
#include "support/cgroup.h"
#include "support/postgres.h"

namespace latescope::testing {
namespace {

class Servers : public Live {
 protected:
  void SetUp() override {
    Live::SetUp();
    if (in_guest()) GTEST_SKIP() << "the guest's times are noise";
  }

  // Records `server` while `meanwhile` runs.
  std::vector<Json> findings_while(const Process& server, const std::function<void()>& meanwhile) {
    Recorder recorder(trace_, {"-p", server.id()});
    meanwhile();
    recorder.stop();
    return explain().at("findings");
  }

  static const Json& first_with(const std::vector<Json>& findings, const std::string& words) {
    const auto found = std::ranges::find_if(findings, [&](const Json& finding) {
      return finding.value("summary", "").find(words) != std::string::npos;
    });
    if (found == findings.end())
      throw std::runtime_error("no '" + words + "' in " + dump(findings, 1));
    return *found;
  }

  static void serve_more(const Server& server, uint64_t requests) {
    const uint64_t before = server.requests_served();
    await("the load", [&] { return server.requests_served() > before + requests; });
  }

  static std::function<void()> on_client_cpu() {
    return [] { pin_to(usable_cpus().front()); };
  }

  const int server_cpu_ = usable_cpus().back();
};

TEST_F(Servers, RedisShowsASlowCommandAndAForkButNotItsIdleTime) {
  const Server redis = Server::redis(server_cpu_);
  // A fork takes as long as there are small pages.
  redis.command("CONFIG SET proto-max-bulk-len 2gb\r\nSETRANGE big 2000000000 x\r\nAPPEND big y");
  redis.command("EVAL \"for i=1,600000 do redis.call('set',i,i) end\" 0");
  const std::vector<Json> findings = findings_while(redis.process(), [&] {
    sleep_for(300 * kMillisecond);
    const Process load(redis.load_command(200), on_client_cpu());
    serve_more(redis, 20000);
    redis.command("KEYS none*");
    serve_more(redis, 5000);
    redis.command("BGSAVE");
    serve_more(redis, 5000);
  });
  const Json& slow = first_with(findings, "keysCommand");
  EXPECT_EQ(slow.at("subject").at("kind"), "turn");
  EXPECT_EQ(slow.at("causes").at(0).at("kind"), "running");
  EXPECT_TRUE(
      first_with(findings, "during which it forked").at("causes").at(0).at("culprit").is_null());
  EXPECT_THAT(waits_longer_than(explain(), 100 * kMillisecond), IsEmpty());
}

TEST_F(Servers, NginxShowsItsQuota) {
  if (!Cgroup::can_be_made("cpu")) GTEST_SKIP() << "no CPU cgroup can be made";
  const Server nginx = Server::nginx(server_cpu_);
  const Cgroup group("cpu");
  group.limit_cpu(10 * kMillisecond, 50 * kMillisecond);
  group.add(nginx.process().pid());
  const std::vector<Json> findings =
      findings_while(nginx.process(), [&] { run(nginx.load_command(1), on_client_cpu()); });
  const Json& finding = first_with(findings, "throttled by the CPU quota");
  const Json& verdict = finding.at("causes").at(0);
  EXPECT_TRUE(finding.at("chronic"));
  EXPECT_TRUE(verdict.at("culprit").is_null());
  EXPECT_THAT(verdict.at("limit").value("cgroup", ""), ::testing::EndsWith(group.name()));
  EXPECT_EQ(verdict.at("limit").at("quota_ns"), 10 * kMillisecond);
  EXPECT_EQ(verdict.at("limit").at("period_ns"), 50 * kMillisecond);
}

TEST_F(Servers, NginxShowsASlowUpstreamThatIsNoSubject) {
  const Server upstream = Server::nginx(usable_cpus().front());
  const Server proxy = Server::nginx_proxy(server_cpu_, upstream);
  const std::vector<Json> findings = findings_while(proxy.process(), [&] {
    const Process load(proxy.load_command(200), on_client_cpu());
    serve_more(proxy, 5000);
    for (int i = 0; i < 4; ++i) proxy.get("/upstream/rationed");
  });
  const Json& verdict = first_with(findings, "sent by nginx, which was asleep").at("causes").at(0);
  EXPECT_EQ(verdict.at("kind"), "network");
  EXPECT_EQ(verdict.at("source"), upstream.address());
  EXPECT_EQ(verdict.at("culprit").at("pid"), upstream.process().pid());
}

TEST_F(Servers, PostgresNamesTheBackendThatHeldARowLock) {
  const Postgres postgres;
  const Process load(postgres.client("pgbench", {"--select-only", "--rate=500", "--time=200"}));
  const std::string update = "update pgbench_branches set bbalance = 1 where bid = 1;";
  const Process holder(postgres.client("psql", {"-At"}));
  holder.write("select pg_backend_pid(), 'ready';\n");
  holder.await_text("ready");
  // Past a second, the waiter wakes to look for a deadlock, and then waits on.
  for (const std::string& hold : Words{"select pg_sleep(1.3);", "\\! sleep 0.4"}) {
    const std::vector<Json> findings = findings_while(postgres.process(), [&] {
      const std::string held = fmt::format("held {}", hold.size());
      holder.write(fmt::format("begin; {}\n\\echo {}\n{}\ncommit;\n", update, held, hold));
      holder.await_text(held);
      output_of(postgres.client("psql", {"-c", update}));
    });
    const Json& finding = first_with(findings, "lock held by postgres");
    const Json& verdict = finding.at("causes").at(0);
    EXPECT_EQ(verdict.at("culprit").at("pid"), std::stoi(holder.out()));
    EXPECT_EQ(verdict.at("culprit_context").at("parent").at("pid"), postgres.process().pid());
    EXPECT_THAT(verdict.at("stack").get<Words>(), Contains("ProcSleep"));
    EXPECT_THAT(waits_longer_than(explain(), 100 * kMillisecond), ::testing::SizeIs(1));
  }
}

}  // namespace
}  // namespace latescope::testing
