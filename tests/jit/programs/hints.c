/* Loops whose hints are true, and whose pointers come to overlap only after they have been recorded. */
#include <signal.h>
#include <sys/time.h>

#include "machine.h"

#define APART __attribute__((noinline)) static

enum { TRIPS = 100 };

struct Object {
  long first, second;
};

/* Keeps a value from the compiler. */
#define HIDE(value) __asm__ volatile("" : "+r"(value))

APART long add_through(volatile long* one, volatile long* other) {
  long sum = 0;
  for (long trip = 0; trip < TRIPS; ++trip) {
    BINSMITH_JIT_LOOP(1);
    BINSMITH_JIT_LOCALS(0, 0);
    *one += 3;
    *other += trip;
    sum += *one;
  }
  return sum;
}

static volatile int* volatile flag;
static void raise_flag(int signal) { *flag = signal; }

APART void wait_for(volatile int* stop) {
  while (!*stop) {
    BINSMITH_JIT_LOOP(2);
    BINSMITH_JIT_LOCALS(0, 0);
  }
}

/* LOCALS says nothing about the frame of the caller. */
static void caller(void) {
  static long far;
  long near = 0;
  printf("%ld\n", add_through(&near, &far));
  printf("%ld\n", add_through(&near, &near));
}

static void callers_flag(void) {
  volatile int stop = 0;
  const struct itimerval soon = {.it_value = {.tv_usec = 100000}};
  flag = &stop;
  signal(SIGALRM, raise_flag);
  setitimer(ITIMER_REAL, &soon, NULL);
  wait_for(&stop);
  flag = NULL;
}

APART long share_some(long count, volatile long* outside) {
  volatile long locals[2] = {0, 0};
  volatile long* pointer = outside != NULL ? outside : &locals[1];
  HIDE(pointer);
  for (long trip = 0; trip < TRIPS; ++trip) {
    BINSMITH_JIT_LOOP(3);
    BINSMITH_JIT_LOCALS(locals, locals + count);
    locals[1] += 3;
    *pointer += trip;
  }
  return locals[1];
}

static void shared_range(void) {
  static long far;
  static volatile long counts[] = {1, 2};
  printf("%ld\n", share_some(counts[0], &far));
  printf("%ld\n", share_some(counts[1], NULL));
}

APART void add_before(volatile long* end, long distance) { end[-distance] += 5; }

/* The array goes on beyond what LOCALS covers, and it is the far end that gets out. */
static void large_local(void) {
  volatile long array[100] = {0};
  for (long trip = 0; trip < TRIPS; ++trip) {
    BINSMITH_JIT_LOOP(4);
    BINSMITH_JIT_LOCALS(0, 0);
    array[10] += 3;
    add_before(&array[99], trip / 50 * 88 + 1);
  }
  printf("%ld\n", array[10]);
}

APART long mark_late(volatile long* variables, volatile long* pointer, long is_object) {
  for (long trip = 0; trip < TRIPS; ++trip) {
    BINSMITH_JIT_LOOP(5);
    BINSMITH_JIT_REGION(variables, variables + 2);
    variables[0] += 3;
    *pointer += trip;
    variables[1] += variables[0];
    HIDE(is_object);
    if (is_object) BINSMITH_JIT_OBJECT(pointer);
  }
  return variables[1];
}

static void late_object(void) {
  long* const variables = calloc(4, sizeof *variables);
  static volatile long answers[] = {1, 0};
  printf("%ld\n", mark_late(variables, variables + 3, answers[0]));
  printf("%ld\n", mark_late(variables, variables, answers[1]));
  free(variables);
}

APART long add_and_read(long* variables, volatile long* pointer, volatile struct Object* object, long calls) {
  long sum = 0;
  for (long trip = 0; trip < TRIPS; ++trip) {
    BINSMITH_JIT_LOOP(6 + calls);
    BINSMITH_JIT_REGION(variables, variables + 2);
    if (calls) sum += rand() % 2;
    BINSMITH_JIT_OBJECT(object);
    sum += object->first;
    *pointer += trip;
    sum += object->first;
  }
  return sum;
}

/* The only pointer that was seen in the region later leads to an object. */
static void wandering(void) {
  static struct Object object;
  static struct Object* volatile hidden = &object;
  long* const variables = calloc(2, sizeof *variables);
  for (volatile long calls = 0; calls < 2; ++calls) {
    printf("%ld\n", add_and_read(variables, variables, hidden, calls));
    printf("%ld\n", add_and_read(variables, &hidden->first, hidden, calls));
  }
  free(variables);
}

APART long allocate_two(char* top, volatile struct Object* known) {
  long sum = 0;
  for (long trip = 0; trip < TRIPS; ++trip) {
    BINSMITH_JIT_LOOP(8);
    BINSMITH_JIT_OBJECT(known);
    char* next = top;
    for (int count = 0; count < 2; ++count) {
      HIDE(next);
      volatile struct Object* const made = (struct Object*)next;
      BINSMITH_JIT_OBJECT(made);
      sum += known->first;
      made->first = trip;
      sum += known->first;
      next += sizeof *made;
    }
  }
  return sum;
}

/* A trace sees that one object follows another, where the interpreter has two pointers. */
static void neighbours(void) {
  struct Object* const objects = calloc(2, sizeof *objects);
  static volatile int second = 1;
  printf("%ld\n", allocate_two((char*)objects, objects + second));
  free(objects);
}

APART long step_through(volatile struct Object* one, volatile struct Object* other, volatile long* word) {
  long sum = 0;
  for (long trip = 0; trip < TRIPS; ++trip) {
    BINSMITH_JIT_LOOP(10);
    BINSMITH_JIT_STRUCT(one);
    BINSMITH_JIT_STRUCT(other);
    BINSMITH_JIT_STRUCT(word);
    sum += one[-1].second + one[1].first + one->first + *word;
    other->first += trip;
    other->second += 2;
    *word += 1;
    sum += one[-1].second + one[1].first + one->first + *word;
  }
  return sum;
}

/* A STRUCT may be the same as another of its size, and says nothing of the elements beside it. */
static void elements(void) {
  struct Object* const objects = calloc(5, sizeof *objects);
  long* const word = calloc(1, sizeof *word);
  for (volatile int other = 4; other >= 0; --other) printf("%ld\n", step_through(objects + 1, objects + other, word));
  free(objects);
  free(word);
}

APART long read_fields(volatile struct Object* one, volatile struct Object* other, volatile long* anywhere) {
  long sum = 0;
  for (long trip = 0; trip < TRIPS; ++trip) {
    BINSMITH_JIT_LOOP(13 + (anywhere != 0));
    BINSMITH_JIT_UNSHARED();
    BINSMITH_JIT_OBJECT(one);
    BINSMITH_JIT_OBJECT(other);
    sum += one->first * 3 + one->second;
    other->first += trip;
    if (anywhere != 0) *anywhere += 1;
  }
  return sum;
}

/* The loop itself may still write what it would like to load only once. */
static void unshared(void) {
  struct Object* const objects = calloc(3, sizeof *objects);
  for (volatile int other = 2; other >= 0; --other) {
    printf("%ld\n", read_fields(objects, objects + other, 0));
    printf("%ld\n", read_fields(objects, objects + 1, &objects[other].second));
  }
  free(objects);
}

/* The first key is a constant of the trace, and the second is not. */
static void keys(void) {
  static volatile size_t hashes[] = {11, 22, 33}, size = 4;
  size_t sum = 0;
  for (size_t trip = 0; trip < TRIPS; ++trip) {
    BINSMITH_JIT_LOOP(11);
    size = 4 + trip / 40;
    for (size_t turn = 0; turn < 2; ++turn) {
      const size_t key = turn == 0 ? 1 : trip % 3, hash = hashes[key], room = size;
      BINSMITH_JIT_FOLLOWS(hash, key);
      BINSMITH_JIT_PROMOTE_WITH(room, key);
      sum = sum * 3 + hash % room;
    }
  }
  printf("%zu\n", sum);
}

/* Several tests of one tag become one guard. */
static void tags(void) {
  static volatile unsigned char tag;
  long sum = 0;
  for (long trip = 0; trip < 4 * TRIPS; ++trip) {
    BINSMITH_JIT_LOOP(12);
    tag = trip < TRIPS ? 0x45 : (unsigned char)(trip * 5);
    unsigned char seen = tag;
    if ((seen & 15) == 0) sum += rand() % 2;
    HIDE(seen);
    if (seen > 0x80) sum += rand() % 3;
    HIDE(seen);
    if (seen == 0x45) __asm__ volatile("inc %0" : "+r"(sum));
  }
  printf("%ld\n", sum);
}

/* A shift by nothing leaves the flags of the comparison before it. */
static void empty_shift(void) {
  long sum = 0;
  for (long trip = 0; trip < TRIPS; ++trip) {
    BINSMITH_JIT_LOOP(15);
    __asm__ volatile("cmp $50, %1; mov $0, %%ecx; shl %%cl, %0; adc $0, %0" : "+r"(sum) : "r"(trip) : "rcx", "cc");
  }
  printf("%ld\n", sum);
}

/* No hint at all: a comparison of the low byte of a sum tells the trace what was added to. */
static void low_byte(void) {
  static volatile long input = 100;
  long sum = 0;
  for (long trip = 0; trip < TRIPS; ++trip) {
    BINSMITH_JIT_LOOP(9);
    const long small = input & 0x7f;
    __asm__ goto("lea 100(%0), %%rax; cmp $200, %%al; jne %l1" : : "r"(small) : "rax", "cc" : different);
    sum += small;
  different:;
  }
  printf("%ld\n", sum);
}

int main(int count, char** arguments) {
  static const struct Scenario scenarios[] = {{"caller", caller},
                                              {"callers-flag", callers_flag},
                                              {"shared-range", shared_range},
                                              {"large-local", large_local},
                                              {"late-object", late_object},
                                              {"wandering", wandering},
                                              {"neighbours", neighbours},
                                              {"low-byte", low_byte},
                                              {"elements", elements},
                                              {"keys", keys},
                                              {"unshared", unshared},
                                              {"tags", tags},
                                              {"empty-shift", empty_shift}};
  return run_scenario(scenarios, arguments[1]);
}
