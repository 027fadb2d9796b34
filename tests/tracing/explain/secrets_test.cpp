// No secret reaches a report, and nothing else is taken for one. All the secrets here are made up.
#include "report/secrets.h"

#include <fmt/core.h>
#include <rapidcheck.h>

#include <random>

#include "base/text.h"
#include "report/secret_sources.h"
#include "tracing/explain/explaining.h"

namespace binsmith::test {
namespace {

using report::Secrets;

TEST(Secrets, ThoseThatTheirPlaceGivesAwayAreHidden) {
  // The secret is what stands between the tildes.
  for (const std::string_view marked : {
           "psql postgres://app:~pw~@db/shop -c 1",
           "git clone https://me:~a/b@c~@git.invalid/a/b.git@main",
           "https://~0123456789abcdef01~@git.invalid/x",
           "redis://:~sesame~@cache:6379",
           "postgres://app:~Vq7ma~…",
           "app:~sesame~@tcp(db:3306)/shop",
           "curl 'https://api.invalid/?user=me&access_token=~abc~&page=2'",
           "tool --password=~abc~ --verbose",
           "tool '--password=~it'\\''s a; b~' x",
           "tool --api-key ~abcdef~ file",
           "java -Ddb.password=~abc~ -jar x.jar",
           "curl -sSu me:~abc~ https://a.invalid",
           "curl -ume:~abc~ x",
           "Command '['curl', '--user', 'me:~a b~']' returned 7",
           "curl -H 'Authorization: Basic ~bWU6cHc=~' x",
           "> authorization: Bearer ~abcdef~",
           "curl -H 'X-Api-Key: ~abcdef~' -H 'Accept: text/plain'",
           "curl -H 'Cookie: ~id=1; session=abc~' x",
           "mysql -h db -p~sesame~ shop",
           "mysql -p~sesame~",
           "sshpass -p ~sesame~ ssh -p 22 host",
           "python3 -m twine upload -u me -p ~sesame~ dist/a.whl && mkdir -p folder",
           "dotnet nuget push a.nupkg -k ~abcdef~",
           "publish -u me -p ~madeUp4242~ file",
           "['publish', '-p', '~madeUp4242~', '--username', 'me']",
           "API_TOKEN=${API_TOKEN:-~abc~}; make",
           R"(API_TOKEN="${1:-${OTHER-~a b~}}")",
           R"(: "${API_TOKEN:=~abc~}")",
           "upload ${DB_PASSWORD-~abc~} x",
           "upload ${DB_PASSWORD:-'~a}c~'} x",
           "curl https://hooks.chat.invalid/services/T01ABCDEFGH/B01ABCDEFGH/~madeUp0123456789~ -d x",
           "https://chat.invalid:8065/api/webhooks/123456789012345678/~madeUp-0123456789~?wait=true",
           "https://a.webhook.office.invalid/webhookb2/~0123-4567-89ab@cdef/Incoming/madeUp42~",
           "https://api.telegram.org/~bot1234:madeUp0123456789~/sendMessage",
           "openssl pkcs12 -passin pass:~sesame~ -in x",
           "sh -c 'API_TOKEN=~abc~ make all'",
           "Server=db;Password=~abc~;Port=1",
           R"({"user": "me", "password": "~a \" b~", "port": 1})",
           R"(#define API_TOKEN "~abc~")",
           "machine a.invalid login me password ~madeUp4242~",
           "bad credentials ~ghp_madeUp0123456789abcdefghij~ given",
           "-----BEGIN RSA PRIVATE KEY-----\n~bWFkZQ\ndXA=~\n-----END RSA PRIVATE KEY-----",
       }) {
    const auto [before, rest] = cut(marked, '~');
    EXPECT_EQ(Secrets().hidden(replace_all(marked, "~", "")),
              fmt::format("{}REDACTED{}", before, cut(rest, '~').second));
  }
}

TEST(Secrets, LookAlikesAreLeftAlone) {
  for (const std::string_view text : {
           "https://registry.invalid:8080/@scope/name ssh://git@host:22/x docker://image:tag@sha256:0123abcd",
           "http://localhost:8080/a/long/pa… http://[::1]:80/x",
           "docker run -u 1000:1000 -p 80:80 --user root:staff image",
           "mkdir -p folder; sort -u --key=2,2n list; ld -u main; date -u +%H:%M:%S; mysql -p shop",
           "tool --password-file=pw.txt --token-ttl 3600 --password-stdin --no-password shop --key server.pem",
           "gcc -c token.c -o token.o -Rpass=inline; cp secret build/x86_64",
           "token.c:12: error: unexpected token 'int64_t' near token = next_token2(x);",
           "cat: secret: No such file or directory",
           "upload $API_TOKEN 'a b' file12345",
           "mkdir -p build2024x; cp -p file1234.txt x; sshpass -e ssh -p 2222 host; docker login a && tar -p x",
           "sudo -u me mkdir -p build2024x; psql -u me -p 5432; journalctl -u a -p warning; run -u a -p Quota=20",
           "${API_TOKEN:?is needed} ${API_TOKEN:+present} ${API_TOKEN:-} ${API_TOKEN:0:4} ${FOLDER:-build2024x}",
           "API_TOKEN=${API_TOKEN:-$OTHER} TOKEN_FILE=${TOKEN_FILE:-stored42}",
           "https://git.invalid/a/webhook/commit/0123456789abcdef https://git.invalid/a/hooks/install2024x.sh",
           ".git/hooks/check2024-names https://hooks.chat.invalid/services/help",
           "PASS: test_parser2",
           "password authentication failed for user \"app\"",
           "sh -c 'curl -H \"Authorization: Bearer $TOKEN\" --password=${PW} -u $USER:$PASS'",
           "TOKENIZERS_PARALLELISM=false MAX_TOKENS=100000 USE_TOKEN=1 PWD=/a/b2 CACHE_KEY=linux-x86_64",
       }) {
    Secrets secrets;
    secrets.learn_text(text);
    EXPECT_EQ(secrets.hidden(text), text);
  }
}

TEST(Secrets, VariablesAreJudgedByTheirWordsAndValues) {
  const auto is_hidden = [](std::string_view variable) {
    Secrets secrets;
    secrets.learn_variable(variable);
    return secrets.hidden(cut(variable, '=').second) != cut(variable, '=').second;
  };
  for (const char* variable : {"PGPASSWORD=swordfish", "MYSQL_PWD=12345678", "SIGNING_KEY=/madeUp0Qm4+x/9z",
                               "DB_PASS=a!b@c#", "npm_config__authToken=abcdefgh", "SECRET_KEY_BASE=0a1b2c3d",
                               "MYKEY=0a1b2c3d", "CHAT_WEBHOOK_URL=https://a.invalid/T0/B0", "API_TOKEN=$ecr3t$tuff"})
    EXPECT_TRUE(is_hidden(variable)) << variable;
  for (const char* variable :
       {"SSH_AUTH_SOCK=/tmp/ssh-Xa1b2C3/agent.12", "OLDPWD=/work1/x", "GIT_AUTHOR_NAME=Some One2",
        "KEYBOARD=pc105-intl", "XAUTHORITY=/run/user/0/xauth_Ab1", "TOKENIZERS_PARALLELISM=disabled",
        "GOOGLE_CREDENTIALS=/etc/app/Key1", "SIGNING_KEY=keys/release2.pem", "API_TOKEN=short", "MONKEY=banana12",
        "DB_PASSWORD=password", "PASSWORD_STORE_DIR=store2024", "GIT_ASKPASS=helper2x", "MAX_TOKENS=1000000",
        "AUTH_METHOD=scram-sha-256"})
    EXPECT_FALSE(is_hidden(variable)) << variable;
}

TEST(Secrets, APasswordThatIsAWordIsHiddenOnlyAsThatWord) {
  Secrets secrets;
  secrets.learn_variable("DB_PASSWORD=jenkins");
  EXPECT_EQ(secrets.hidden("jenkins /home/jenkins/jenkinsfile"), "$DB_PASSWORD /home/jenkins/jenkinsfile");
  secrets.spare("jenkins");
  EXPECT_EQ(secrets.hidden("jenkins -x db://me:jenkins@host"), "jenkins -x db://me:REDACTED@host");
}

TEST(Secrets, NoEscapeOrCutHidesOneFromTheSearch) {
  EXPECT_TRUE(rc::check([](unsigned seed) {
    std::mt19937 random(seed);
    constexpr std::string_view marks = "/+='\"\\\n\t $%&<\xff";
    std::vector<std::string> parts(2 + random() % 6);
    std::string secret;
    for (std::string& part : parts) {
      part = fmt::format("Z{:04}", random() % 10'000);
      secret += part + marks[random() % marks.size()];
    }
    std::string encoded;
    for (const char c : secret) encoded += contains(marks, {&c, 1}) ? "%" + to_hex({&c, 1}) : std::string(1, c);
    Secrets secrets;
    secrets.learn_variable("API_TOKEN=" + secret);
    for (const std::string& form :
         {secret, json_string(secret), printable(secret), encoded, replace_all(secret, "'", R"('\'')"),
          elide_end(secret, 6 + random() % 20), elide_start(secret, 8 + random() % 20)}) {
      const std::string shown = secrets.hidden("before " + form + " after");
      RC_ASSERT(shown.starts_with("before ") && shown.ends_with(" after"));
      for (const std::string& part : parts) RC_ASSERT(!contains(shown, part));
    }
  }));
}

TEST(Secrets, AnyJumbleOfTheirSignsIsReadWithinItsBounds) {
  EXPECT_TRUE(rc::check([](unsigned seed) {
    std::mt19937 random(seed);
    const std::vector<std::string_view> signs = split(
        "password~TOKEN~--token~-u~-p~mysql ~openssl ~pass~Cookie~Authorization~Basic~a~x1y2z3w4~://~@~@tcp(~:~=~ ~ "
        "~'~\"~\\~$~(~)~`~"
        "\n~%4~…~/~|~<~-----BEGIN~ PRIVATE KEY~${~:-~}~read ~!=~hooks~done <~define ~printf -v ~$(or ",
        "~");
    Secrets secrets;
    for (int round = 0; round < 100; ++round) {
      std::string text;
      for (size_t left = 1 + random() % 8; left > 0; --left) text += signs[random() % signs.size()];
      report::SecretSources().learn("settings", text, secrets);
      secrets.learn_command({&text, 1});
      for (const Secrets::Span& span : secrets.spans_in(text))
        RC_ASSERT(span.start <= span.end && span.end <= text.size());
    }
  }));
}

class ExplainSecrets : public Explaining {
 protected:
  // All three reports, without what the command itself printed.
  std::string reports(const std::string& before, const std::string& arguments) const {
    return sh(before + "\nbinsmith explain --json j --html h " + arguments +
              " >o 2>e || sed -n '/^binsmith:/,$p' e >o; cat o j h");
  }

  void expect_hidden(const std::string& before, const std::string& script) const {
    write("job.sh", script);
    for (const std::string& text : {reports(before, "--env sh job.sh"),
                                    reports(before + "\nstrace -fv -s 999 -o log sh job.sh || true", "--log log")})
      EXPECT_THAT(text, testing::AllOf(HasSubstr("exited with"), Not(HasSubstr("madeUp")), Not(HasSubstr("Tail9"))))
          << script;
  }
};

TEST_F(ExplainSecrets, OfOurEnvironmentInAnyShape) {
  for (const char* value :
       {R"("/madeUp0/x+y/Tail9z")", R"("madeUp'\"\\ Tail9z")", R"($'madeUp1\nTail9')", "madeUp$(seq -s x 300)Tail9"})
    expect_hidden(std::string("export SIGNING_KEY=") + value,
                  R"(/bin/true "$SIGNING_KEY"; cat "$SIGNING_KEY"; exit $?)");
}

TEST_F(ExplainSecrets, ThatTheCommandLoads) {
  const std::string use = "\n/bin/true \"$API_TOKEN\"; sh -c 'echo \"refused $0\" >&2; exit 3' \"$API_TOKEN\"; exit $?";
  expect_hidden("echo API_TOKEN=madeUp42Tail9 >settings", ". ./settings" + use);
  expect_hidden("echo madeUp42Tail9 >stored", "API_TOKEN=$(cat stored)" + use);
  expect_hidden("", "API_TOKEN=$(echo 9liaT24pUedam | rev)" + use);
  expect_hidden("echo '  password: madeUpTail9' >app.yml", "x=$(cut -c 13- app.yml); ls $x; exit $?");
  EXPECT_THAT(live("export API_TOKEN=made${no}Up42; ./absent made${no}Up42").spelled(), Not(HasSubstr("madeUp")));
  expect_hidden("", "export API_TOKEN=$(echo 9liaT24pUedam | rev)" + use);
}

TEST_F(ExplainSecrets, ThatAScriptReadsOrFallsBackOn) {
  const std::string files = "echo madeUp42Tail9 >stored; printf 'me madeUp42Tail9\\nmore\\n' >pair";
  for (const std::string load :
       {"API_TOKEN=${API_TOKEN:-madeUp42Tail9}", ": ${API_TOKEN:=madeUp42Tail9}", "API_TOKEN=${1:-$(cat stored)}",
        "read -r API_TOKEN <stored", "IFS=' ' read -r name API_TOKEN < ./pair", "f=stored; read API_TOKEN <\"$f\"",
        "while read -r API_TOKEN; do\nbreak\ndone <stored", "API_TOKEN=$(tr -d '\\n' <stored)"})
    expect_hidden(files, load + "\nls x/$API_TOKEN; exit $?");
  for (const std::string load :
       {"read API_TOKEN < <(rev <<<9liaT24pUedam)", "mapfile -t API_TOKEN <stored", "read API_TOKEN <<<madeUp42Tail9",
        "f=stored; API_TOKEN=$(<$f)", "exec 3<stored; read API_TOKEN <&3", "<stored read API_TOKEN",
        "printf -v API_TOKEN %s madeUp42Tail9"}) {
    write("job.bash", load + "\nls x/$API_TOKEN; exit $?");
    EXPECT_THAT(reports(files, "bash job.bash"), testing::AllOf(HasSubstr("ls x/"), Not(HasSubstr("madeUp")))) << load;
  }
}

TEST_F(ExplainSecrets, ThatAMakefileLoads) {
  for (const std::string load :
       {":= $(file <stored)", "= $(strip $(file < $(NAME)))", "!= cat stored", "?= $(or $(GIVEN),madeUp42Tail9)",
        ":= $(firstword $(shell cat stored))", "=\ndefine API_TOKEN\nmadeUp42Tail9\nendef"}) {
    write("Makefile", "NAME = stored\nAPI_TOKEN " + load + "\nall:\n\t@ls x/$(API_TOKEN)\n");
    expect_hidden("echo madeUp42Tail9 >stored", "make");
  }
}

TEST_F(ExplainSecrets, OtherThingsThatAScriptReadsAreShown) {
  write("job.sh", "read API_TOKEN <stored; read RELEASE <release; ls x/$API_TOKEN/${RELEASE:-none}; exit $?");
  EXPECT_THAT(reports("echo madeUp42Tail9 >stored; echo build2024x >release", "sh job.sh"),
              HasSubstr("x/REDACTED/build2024x"));
}

TEST_F(ExplainSecrets, ThatOneArgumentGivesAwayAreHiddenInAll) {
  expect_hidden("", "x=$(echo \"9liaT '24pUedam\" | rev); /bin/true \"$x\"; ls --password=\"$x\"; exit $?");
}

TEST_F(ExplainSecrets, ThatALogCutsShort) {
  write("log",
        "7 execve(\"/bin/psql\", [\"psql\", \"postgres://shopkeeper:madeUp42Ta\"...], 0x7ffc /* 9 vars */) = 0\n"
        "7 write(2, \"bad: madeUp42Tail9\\n\", 19) = 19\n7 +++ exited with 2 +++\n");
  EXPECT_THAT(reports("", "--log log"),
              testing::AllOf(HasSubstr("shopkeeper:REDACTED"), Not(HasSubstr("madeUp")), Not(HasSubstr("il9"))));
}

TEST_F(ExplainSecrets, TraceStaysVerbatim) {
  EXPECT_THAT(sh("API_TOKEN=madeUp42 binsmith trace -e execve /bin/true --password=madeUp42 2>&1"),
              HasSubstr("=madeUp42"));
}

}  // namespace
}  // namespace binsmith::test
