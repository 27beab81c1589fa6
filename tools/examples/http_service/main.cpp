// Serves an index file over HTTP, and saves its updates when told to stop. See README.md.
#include <getopt.h>

#include <charconv>
#include <csignal>
#include <future>
#include <iostream>

#include "routes.hpp"

namespace {

constexpr int connections = 128;  // Served at once, by a thread each. More wait their turn.

struct Settings {
  std::string index;
  std::string host = "127.0.0.1";
  int port = 8080;
  int k = 10;
  int max_pending = 64;
};

int parse_number(std::string_view text, int least, int most, const std::string& name) {
  int number = 0;
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number);
  if (error != std::errc() || end != text.end() || number < least || number > most) {
    throw std::invalid_argument(name + " must be from " + std::to_string(least) + " to " +
                                std::to_string(most));
  }
  return number;
}

Settings parse_arguments(int argc, char** argv) {
  const char* usage = "usage: http_service INDEX [--host H] [--port N] [-k N] [--max-pending N]";
  const option options[] = {{"host", required_argument, nullptr, 'h'},
                            {"port", required_argument, nullptr, 'p'},
                            {"max-pending", required_argument, nullptr, 'm'},
                            {}};
  Settings settings;
  for (int found = 0; (found = getopt_long(argc, argv, "k:", options, nullptr)) != -1;) {
    switch (found) {
      case 'h': settings.host = optarg; break;
      case 'p': settings.port = parse_number(optarg, 0, 65'535, "--port"); break;
      case 'k': settings.k = parse_number(optarg, 1, halfnn::max_k, "-k"); break;
      case 'm': settings.max_pending = parse_number(optarg, 1, connections, "--max-pending"); break;
      default: throw std::invalid_argument(usage);
    }
  }
  if (optind != argc - 1 || settings.host.empty()) throw std::invalid_argument(usage);
  settings.index = argv[optind];
  return settings;
}

/// Returns the port.
int open_port(httplib::Server& server, const std::string& host, int port) {
  server.new_task_queue = [] { return new httplib::ThreadPool(connections); };
  server.set_tcp_nodelay(true).set_keep_alive_max_count(1000);

  // httplib would share a port that another service holds, and queue only five connections.
  static int listener = -1;
  server.set_socket_options([](int socket) {
    const int yes = 1;
    setsockopt(listener = socket, SOL_SOCKET, SO_REUSEADDR, &yes, sizeof yes);
  });
  const int bound = port == 0                         ? server.bind_to_any_port(host)
                    : server.bind_to_port(host, port) ? port
                                                      : -1;
  if (bound < 0 || listen(listener, SOMAXCONN) != 0) {
    throw std::runtime_error("cannot listen on " + host + ":" + std::to_string(port) +
                             "; the port is taken, or the host is not this machine");
  }
  return bound;
}

/// Holds SIGINT and SIGTERM back until they are waited for. Make it before any thread starts.
class StopSignals {
 public:
  StopSignals() {
    sigemptyset(&signals_);
    sigaddset(&signals_, SIGINT);
    sigaddset(&signals_, SIGTERM);
    pthread_sigmask(SIG_BLOCK, &signals_, nullptr);
  }

  void wait() const {
    int number = 0;
    sigwait(&signals_, &number);
  }

 private:
  sigset_t signals_;
};

/// Returns once every request that was begun has been answered; false if the listener failed.
bool serve(httplib::Server& server, const StopSignals& stop) {
  auto listening = std::async(std::launch::async, [&server] {
    const bool stopped = server.listen_after_bind();
    if (!stopped) kill(getpid(), SIGTERM);
    return stopped;
  });
  stop.wait();
  // `stop` does nothing to a server that has yet to start, and must be called only once.
  while (!server.is_running() &&
         listening.wait_for(std::chrono::milliseconds(1)) != std::future_status::ready) {
  }
  server.stop();
  return listening.get();
}

/// Only memory holds the updates, so a failed save must not end the process.
void save(const Service& service, const StopSignals& stop) {
  for (;; stop.wait()) {
    try {
      return service.save_changes();
    } catch (const halfnn::Error& error) {
      std::cerr << "error: " << error.what() << "; signal again to retry the save" << std::endl;
    }
  }
}

}  // namespace

int main(int argc, char** argv) try {
  const Settings settings = parse_arguments(argc, argv);
  const StopSignals stop;
  Service service(settings.index, settings.k, settings.max_pending);

  httplib::Server server;
  add_routes(server, service);
  const int port = open_port(server, settings.host, settings.port);
  std::cout << "listening on http://" << settings.host << ':' << port << std::endl;

  const bool stopped = serve(server, stop);
  save(service, stop);
  if (!stopped) throw std::runtime_error("the listening socket failed");
} catch (const std::exception& error) {
  std::cerr << "error: " << error.what() << '\n';
  return 1;
}
