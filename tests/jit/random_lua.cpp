// Every section has the same variables, so the grammar needs no scopes: a, b, c, d and i are integers, x, y and z any
// numbers, s a string, v anything, t an array of eight numbers, r a record, and o an object with metamethods.
#include "jit/grammar.h"
#include "jit/random_programs.h"

namespace binsmith::test {
namespace {

constexpr const char* lua_prologue = R"lua(
local up, shared = 3, {}
global = 5
local function show(v)
  if v ~= v then return "nan" end
  if math.type(v) == "float" then return string.format("%a", v) end
  return (type(v) == "table" or type(v) == "function") and type(v) or tostring(v)
end
local function report(...)
  local all = table.pack(...)
  for k = 1, all.n do all[k] = show(all[k]) end
  print(table.concat(all, " "))
end
local function bits(x) return x ~= x and 1 or string.unpack("i8", string.pack("d", x)) end
local function same(...) return ... end
local function sum(...) local n = 0 for _, x in ipairs({...}) do n = n + x end return n end
local function second(_, x) return x end
local function fib(n) if n < 2 then return n end return fib(n - 1) + fib(n - 2) end
local function deep(n, x) if n == 0 then return x end return 1 + deep(n - 1, x ~ n) end
local function tail(n, x) if n <= 0 then return x end return tail(n - 1, x * 3 + n) end
local function counter(n) return function(by) n = n + by return n end end
local function range(n) return function(_, k) if k < n then return k + 1 end end, nil, 0 end
local Class = {}
local function new(n) return setmetatable({n = n}, Class) end
function Class:get(k) return self.n + k end
Class.__index = function(self, k) return Class[k] or self.n ~ 5 end
Class.__newindex = function(self, _, k) self.n = self.n + k end
Class.__add = function(p, q) return new(p.n + q) end
Class.__mul = function(p, q) return p.n * q end
Class.__unm = function(p) return -p.n end
Class.__len = function(p) return p.n & 15 end
Class.__eq = function(p, q) return p.n & 1 == q.n & 1 end
Class.__lt = function(p, q) return p.n < q.n end
Class.__le = function(p, q) return p.n <= q.n end
Class.__call = function(p, k) return p.n - k end
Class.__concat = function(p, q) return q .. (p.n & 7) end
Class.__close = function(p) up = up + p.n end
)lua";

constexpr const char* section = R"lua(
local function section()
local h, i, a, b, c, d, x, y, z, s, v = 0, 0, $literal, $literal, $small, $small, $float, $float, $small, "s", nil
local t, r, o, step = {1, 2, 3, 4.5, 5, 6, 7, 8}, {p = 1, q = 2.5}, new(1), counter(0)
local function peek() return a + c end
local function poke(k) b = b + k; x = k end
$outer
report(h, a, b, c, d, x, y, z, s, v, r.p, r.q, o.n, up, global, table.unpack(t))
end
report($start)
)lua";

const Grammar lua_grammar = {
    {"start", {{"pcall(section)", "pcall(function() for _ in coroutine.wrap(section) do up = up + 1 end end)"}}},
    {"outer",
     {{"for i = 1, $trips do\n$body end", "for i = $trips, 1, -1 do\n$body end",
       "while i < $trips do i = i + 1\n$body end", "repeat i = i + 1\n$body until i >= $trips",
       "::top:: do i = i + 1\n$body end if i < $trips then goto top end", "for i in range($trips) do\n$body end",
       "for f = 0.5, $trips do i = i + 1; y = f\n$body end",
       "local function again(i) if i > 0 then\n$body return again(i - 1) end end again($trips)",
       "local function down(i) if i > 0 then down(i - 1)\n$body end end down($trips)"}}},
    {"trips", {{"25", "60", "130"}}},
    {"body", {{"$calm $calm $calm $calm $mix", "$calm $calm $mix", "$block $block $mix", "$block $calm $calm $mix"}}},
    {"mix", {{"h = h * 31 + (a ~ b) + c - d + (x < y and 1 or 0)\n", "h = h * 33 ~ a + b + c + d\n"}}},
    {"block", {{"$statement", "$statement $statement", "$simple $statement $mix"}}},

    // Without calls that leave the interpreter, so that the loop is peeled.
    {"calm",
     {{"$ivar = $int\n", "$nvar = $number\n", "t[$index] = $number\n"},
      {"$ivar = $int\n", "$nvar = $number\n", "$nvar = $int * 0.25\n", "a, b, x, y = b, a, y, x\n", "poke($int)\n",
       "if $test then $calm else $calm end\n", "if i > $small * 4 then $calm end\n", "v = $any\n",
       "for i = 1, $int & 3 do $calm $mix end\n", "t[$index], t[$index] = t[$index], $number\n"}}},
    {"simple",
     {{"$calm",
       "$calm",
       "$ivar = $call\n",
       "$ivar = $call + $int\n",
       "s = ($string):sub(-12)\n",
       "h = h ~ bits($number)\n",
       "$nvar = $library\n",
       "o = o + $int\n",
       "o.missing = $int\n",
       "v = $any; h = h + #type(v)\n",
       "r = {q = $number, p = $int}\n",
       "r['k' .. (i & 15)] = i\n",
       "t = {table.unpack(t)}\n",
       "shared[#shared + 1] = $int; if #shared > 40 then h = h + table.remove(shared, 3); shared = {} end\n",
       "for k, w in ipairs(t) do y = y + w * k end\n",
       "for k, w in pairs(t) do if w > 2 then h = h + k end end\n",
       "table.sort({3, a, b, c, d}, function(p, q) h = h + 1 return p < q end)\n",
       "s = s:gsub('%d', function(k) c = c + k end)\n",
       "if i % 19 == 0 then collectgarbage($collection) end\n",
       "if i % 23 == 7 then h = h + deep($small * 40, a) end\n",
       "step = counter($int)\n",
       "if i % 8 == 0 then c = load('local n = ... for k = 1, 9 do n = n * ' .. i .. ' + k end return n')(c) end\n",
       "if i % 16 == 1 then step = load(string.dump(load('return function(k) return k ~ ' .. i .. ' end')))() end\n",
       "if coroutine.isyieldable() then d = d + (coroutine.yield(a) or 0) end\n"}}},
    {"statement",
     {{"$simple"},
      {"$simple", "if $test then $block end\n", "if $test then $block elseif $test then $block else $block end\n",
       "for i = 1, $int & 3 do $block end\n", "for i = i + 4, i, -2 do $block if $test then break end end\n",
       "do local k@ = 0 while k@ < 3 and $test do k@ = k@ + 1 $block end end\n",
       "do local k@ = 0 repeat k@ = k@ + 1 $block until k@ > 2 or $test end\n",
       "for k = 1, 3 do if $test then goto next@ end $block ::next@:: end\n",
       "for k = math.maxinteger - 2, math.maxinteger do d = d ~ k $block end\n",
       "do local a, x = $int, $number local function f(c) $block return a + c end b = f($int) + f(a) end\n",
       "do local function f(...) local c, y = ... $block return select('#', ...) end d = d + f($int, $number, v) end\n",
       "do local ok, e = pcall(function() $block $failure end) h = h + (ok and 1 or #show(e)) end\n",
       "xpcall(function() for i = 1, 4 do $simple $failure end end, function() c = c + 1 end)\n",
       "for w in coroutine.wrap(function() for i = 1, 3 do $simple coroutine.yield(i) end end) do h = h + w end\n",
       "do local co = coroutine.create(function() $block $failure end) v = coroutine.resume(co) coroutine.close(co) "
       "end\n",
       "do local guard <close> = new($int) $block end\n"}}},
    {"failure",
     {{"if $test then error('no') end", "if $test then error({}) end", "x = x + v", "b = b // (i % 3)",
       "c = c % (i & 1)", "d = d | x", "c = c + #v", "if v < x then a = 1 end", "v()"}}},
    {"collection", {{"", "'step'", "'generational'", "'incremental'"}}},

    {"ivar", {{"a", "b", "c", "d", "a", "b", "up", "global", "r.p"}}},
    {"nvar", {{"x", "y", "z", "r.q"}}},
    {"small", {{"1", "2", "3", "4", "5", "7", "8", "10"}}},
    {"literal",
     {{"$small", "$small", "(-$small)", "0", "127", "128", "255", "65536", "1000003", "0x7fffffff", "0x80000000",
       "0xffffffff", "(-0x80000000)", "0x9e3779b97f4a7c15", "0x7fffffffffffffff", "0x8000000000000000",
       "9007199254740993"}}},
    {"divisor", {{"$small", "(-$small)", "1000003", "4294967296", "0x7fffffffffffffff", "($int | 1)"}}},
    {"float", {{"0.5", "1.5", "(-2.25)", "0.1", "3.0", "0.0", "(-0.0)", "1e15", "1e308", "2^53", "2^63", "5e-324"}}},
    {"index", {{"$small % 8 + 1", "i % 8 + 1", "($int & 7) + 1"}}},
    {"int",
     {{"$ivar", "$ivar", "i", "$literal"},
      {"($int + $int)",
       "($int - $int)",
       "($int * $int)",
       "($int // $divisor)",
       "($int % $divisor)",
       "($int & $int)",
       "($int | $int)",
       "($int ~ $int)",
       "($int << $small)",
       "($int >> $small)",
       "($int << $int % 140 - 70)",
       "($int >> $int)",
       "(- $int)",
       "(~ $int)",
       "($test and $int or $int)",
       "(#t)",
       "(#s)",
       "peek()",
       "step($int)",
       "second(v, $int)",
       "o:get($int)"}}},
    {"call",
     {{"fib(i % 7)", "tail(i % 5, $int)", "sum($int, $int, $int)", "select(i % 2 + 1, $int, $int)", "(same($int, x))",
       "select('#', same(a, nil))", "o.other", "(o * $int)", "(-o)", "#o", "o($int)", "(s:byte(i % 5) or 0)",
       "math.max($int, $int)", "(math.tointeger($number) or 0)", "(o < new($int) and 1 or 2)",
       "(o == new($int) and 1 or 2)", "(o >= new($int) and 1 or 2)", "(s < $string and 1 or 2)", "('12' + $int)"}}},
    {"number",
     {{"$nvar", "$nvar", "$float", "$ivar", "i", "t[$index]"},
      {"($number + $number)", "($number - $number)", "($number * $number)", "($number / $number)", "(- $number)",
       "($number // $float)", "($number % $divisor)", "($number ^ 2)", "($test and $number or $number)", "$int"}}},
    {"library",
     {{"math.floor($int / 7)", "math.sqrt($number)", "math.abs($number)", "math.min($number, $number)",
       "math.sin($number)", "($number % $float)", "($number ^ $float)", "math.fmod($number, 3)"}}},
    {"string", {{"s", "'abc'", "s .. $int", "s:upper()", "o .. s", "string.format('%x', $int)", "show($number) .. s"}}},
    {"any", {{"nil", "true", "false", "$int", "$number", "'text'", "t", "peek", "($test)", "(v or i)", "(not v)"}}},
    {"compare", {{"<", "<=", ">", ">=", "==", "~="}}},
    {"test",
     {{"i % $small == 0", "i > $small * 5", "$ivar & $small == 0", "$nvar $compare $nvar", "v", "v == $literal"},
      {"$int $compare $int", "$number $compare $number", "$number $compare $literal", "not ($test)",
       "($test and $test)", "($test or $test)", "i % $small == 1"},
      1}},
};

}  // namespace

std::string random_lua(unsigned seed) {
  std::string program = lua_prologue;
  for (unsigned index = 0; index < 8; ++index)
    program += "do" + expand(lua_grammar, section, seed * 8 + index) + "end\n";
  return program;
}

}  // namespace binsmith::test
