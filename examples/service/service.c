/* Serves a model over HTTP, to this machine only. docs/c_library.md builds it step by step.

     service PORT          With port 0, the system chooses one.
     curl --data '1 2  3 4' http://127.0.0.1:PORT

   The model takes f32[batch, features] and gives f32[batch, results]. A request's body is the
   numbers of any count of rows, and the reply has a line for each row. */

#define _GNU_SOURCE
#include <arpa/inet.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "model.h"

enum { WORKERS = 4, MOST_BODY_BYTES = 1 << 24, PATIENCE_SECONDS = 10 };

_Static_assert(model_SIZES == 1 && model_INPUTS == 1 && model_OUTPUTS == 1, "an unsuitable model");

static int listener;
static int64_t features, results; /* In one row. */

/* The body as a string, or NULL. */
static char* read_body(FILE* request) {
  char line[1024];
  long length = -1;
  while (fgets(line, sizeof(line), request) && strcmp(line, "\r\n") != 0) {
    if (strncasecmp(line, "Content-Length:", 15) == 0) length = strtol(line + 15, NULL, 10);
  }
  char* body = length >= 0 && length <= MOST_BODY_BYTES ? calloc(length + 1, 1) : NULL;
  if (body && fread(body, 1, length, request) == (size_t)length) return body;
  free(body);
  return NULL;
}

/* Returns how many numbers there are, or -1 if there is anything else. */
static int64_t parse(const char* text, float* numbers) {
  for (int64_t count = 0;; ++count) {
    text += strspn(text, " ,\t\r\n");
    if (*text == '\0') return count;
    char* end;
    numbers[count] = strtof(text, &end);
    if (end == text) return -1;
    text = end;
  }
}

/* Writes the results of the rows in `body`, or else returns why it cannot. */
static const char* answer(model_session* session, const char* body, FILE* reply) {
  const char* error = NULL;
  float* x = malloc((strlen(body) + 1) * sizeof(float));
  const int64_t count = x ? parse(body, x) : 0;
  const int64_t batch = count / features;
  float* y = count > 0 ? malloc((batch * results + 1) * sizeof(float)) : NULL;
  const void* inputs[] = {x};
  void* outputs[] = {y};
  if (count < 0 || count % features != 0) {
    error = "the body must be whole rows of numbers";
  } else if (model_run(session, &batch, inputs, outputs) != 0) {
    error = model_error(session);
  } else {
    fputs("HTTP/1.0 200 OK\r\n\r\n", reply);
    for (int64_t i = 0; i < batch * results; ++i) {
      fprintf(reply, "%.6g%c", y[i], (i + 1) % results ? ' ' : '\n');
    }
  }
  free(x);
  free(y);
  return error;
}

static void* serve(void* session) {
  for (;;) {
    const int client = accept(listener, NULL, NULL);
    if (client < 0) continue;
    const struct timeval patience = {PATIENCE_SECONDS, 0};
    setsockopt(client, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof(patience));
    setsockopt(client, SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
    FILE *request = fdopen(client, "r"), *reply = fdopen(dup(client), "w");
    if (!request || !reply) perror("service"), exit(1);
    char* body = read_body(request);
    const char* error = body ? answer(session, body, reply) : "send a body of up to 16 MiB";
    if (error) fprintf(reply, "HTTP/1.0 400 Bad Request\r\n\r\n%s\n", error);
    free(body);
    fclose(reply);
    fclose(request);
  }
  return NULL;
}

int main(int argc, char** argv) {
  uint16_t port;
  if (argc != 2 || sscanf(argv[1], "%hu", &port) != 1) {
    return fputs("usage: service PORT\n", stderr), 2;
  }
  /* A session does one run at a time, so each worker has its own. They share the weights. */
  model_session* sessions[WORKERS];
  for (int i = 0; i < WORKERS; ++i) {
    sessions[i] = model_create(0);
    if (!sessions[i]) return fprintf(stderr, "service: %s\n", model_error(NULL)), 1;
  }
  const int64_t one_row = 1;
  features = model_input_bytes(&one_row, 0) / (int64_t)sizeof(float);
  results = model_output_bytes(&one_row, 0) / (int64_t)sizeof(float);
  if (features <= 0) return fputs("service: the model must take a batch of 1\n", stderr), 1;

  struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
  socklen_t length = sizeof(address);
  listener = socket(AF_INET, SOCK_STREAM, 0);
  setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
  if (bind(listener, (struct sockaddr*)&address, length) || listen(listener, SOMAXCONN) ||
      getsockname(listener, (struct sockaddr*)&address, &length)) {
    return perror("service"), 1;
  }
  signal(SIGPIPE, SIG_IGN); /* A client may leave before its reply. */
  printf("serving on http://127.0.0.1:%d\n", ntohs(address.sin_port));
  fflush(stdout);
  pthread_t worker;
  for (int i = 1; i < WORKERS; ++i) pthread_create(&worker, NULL, serve, sessions[i]);
  serve(sessions[0]);
}
