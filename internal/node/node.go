// Package node runs a private RabbitMQ for the demo, the tests and the
// benchmarks: its own folder, its own epmd and free ports, all on loopback.
package node

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const bootTimeout = 4 * time.Minute

// Options shape a node. The zero value gives one with the management plugin.
type Options struct {
	Config       []string  // extra rabbitmq.conf lines
	Advanced     string    // the text of advanced.config
	Plugins      []string  // beside rabbitmq_management
	NoManagement bool      // leave the management plugin out
	Join         *Node     // form a cluster with this running node
	Log          io.Writer // told what is installed and started
}

// Node is a running RabbitMQ. Its user is guest, password guest.
type Node struct {
	Name     string // Erlang node name
	Dir      string
	AMQPPort int
	APIPort  int // 0 without the management plugin

	install  Install
	cookie   string
	distPort int
	epmdPort int
	epmd     *process // nil when it belongs to the node this one joined
	server   *process
	lease    *os.File // the folder is removed once no process has this open
}

// Start boots a node and waits until it takes connections. Close ends it.
func Start(ctx context.Context, opts Options) (_ *Node, err error) {
	if opts.Log == nil {
		opts.Log = io.Discard
	}
	n := &Node{cookie: rand.Text()}
	if n.install, err = Find(ctx, opts.Log); err != nil {
		return nil, err
	}
	ports, err := FreePorts(4)
	if err != nil {
		return nil, err
	}
	n.AMQPPort, n.distPort, n.epmdPort = ports[0], ports[1], ports[2]
	if !opts.NoManagement {
		n.APIPort = ports[3]
	}
	n.Name = fmt.Sprintf("bolthole%d@localhost", n.AMQPPort)
	if n.Dir, err = os.MkdirTemp("", "bolthole-node-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			n.Close()
		}
	}()
	if n.lease, err = removeWhenUnused(n.Dir); err != nil {
		return nil, err
	}

	if opts.Join != nil {
		n.cookie, n.epmdPort = opts.Join.cookie, opts.Join.epmdPort
	} else {
		// Erlang would start an epmd that outlives the node; this one is ours to end.
		epmd := n.install.program("epmd")
		if n.epmd, err = n.spawn("epmd.log", epmd, "-address", "127.0.0.1", "-port",
			strconv.Itoa(n.epmdPort)); err != nil {
			return nil, err
		}
	}
	if err := n.writeFiles(opts); err != nil {
		return nil, err
	}
	fmt.Fprintln(opts.Log, "Starting a private RabbitMQ on loopback...")
	return n, n.Boot(ctx)
}

// URL is the node's AMQP address, with credentials and no vhost.
func (n *Node) URL() string { return fmt.Sprintf("amqp://guest:guest@127.0.0.1:%d", n.AMQPPort) }

// API is the node's management address, without credentials.
func (n *Node) API() string { return fmt.Sprintf("http://127.0.0.1:%d", n.APIPort) }

// Boot starts the server on the node's folder, again after Kill or Shutdown.
func (n *Node) Boot(ctx context.Context) (err error) {
	if n.server, err = n.spawn("server.log", filepath.Join(n.install.sbin, "rabbitmq-server")); err != nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, bootTimeout)
	defer cancel()
	for !n.booted() {
		select {
		case <-n.server.done:
			// the cause comes first, then crash reports
			return fmt.Errorf("RabbitMQ stopped while booting:\n%.3000s", n.output())
		case <-ctx.Done():
			return fmt.Errorf("wait for RabbitMQ to boot: %w", ctx.Err())
		case <-time.After(50 * time.Millisecond):
		}
	}
	return nil
}

// bootedLine is RabbitMQ's last word on booting, in its banner or in a log that goes to the console.
var bootedLine = regexp.MustCompile(`completed with \d+ plugins|Server startup complete`)

// booted needs both signs: versions differ in which comes last.
func (n *Node) booted() bool {
	return bootedLine.Match(n.output()) && listening(n.AMQPPort) && (n.APIPort == 0 || listening(n.APIPort))
}

// Kill ends the server as a crash would, and keeps its folder.
func (n *Node) Kill() { n.server.kill() }

// Shutdown stops the server cleanly, and keeps its folder.
func (n *Node) Shutdown() { n.server.terminate() }

// Close ends the node and removes its folder.
func (n *Node) Close() {
	n.server.kill()
	n.epmd.kill()
	_ = os.RemoveAll(n.Dir)
	_ = n.lease.Close()
}

// Ctl runs rabbitmqctl against the node.
func (n *Node) Ctl(ctx context.Context, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, filepath.Join(n.install.sbin, "rabbitmqctl"), args...)
	cmd.Env = n.environ()
	out, err := cmd.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("rabbitmqctl %s: %w\n%s", strings.Join(args, " "), err, out)
	}
	return string(out), err
}

// Env holds the variables with which rabbitmqctl, found on their PATH, and
// the other RabbitMQ tools reach this node.
func (n *Node) Env() []string {
	path := slices.DeleteFunc([]string{n.install.sbin, n.install.bin, os.Getenv("PATH")},
		func(dir string) bool { return dir == "" })
	in := func(name string) string { return filepath.Join(n.Dir, name) }
	return []string{
		"PATH=" + strings.Join(path, string(os.PathListSeparator)),
		"HOME=" + n.Dir,
		"LC_ALL=C.UTF-8",
		// Unlike RabbitMQ's own variables, this also reaches the Erlang node that 3.x starts just to launch epmd.
		"ERL_AFLAGS=+sbwt none +sbwtdcpu none +sbwtdio none -start_epmd false -kernel inet_dist_use_interface " +
			"{127,0,0,1}",
		"ERL_EPMD_ADDRESS=127.0.0.1",
		"ERL_EPMD_PORT=" + strconv.Itoa(n.epmdPort),
		"ERL_CRASH_DUMP=" + in("erl_crash.dump"),
		"RABBITMQ_NODENAME=" + n.Name,
		"RABBITMQ_DIST_PORT=" + strconv.Itoa(n.distPort),
		"RABBITMQ_CONF_ENV_FILE=" + in("rabbitmq-env.conf"),
		"RABBITMQ_CONFIG_FILE=" + in("rabbitmq.conf"),
		"RABBITMQ_ADVANCED_CONFIG_FILE=" + in("advanced.config"),
		"RABBITMQ_ENABLED_PLUGINS_FILE=" + in("enabled_plugins"),
		"RABBITMQ_MNESIA_BASE=" + in("data"),
		"RABBITMQ_LOG_BASE=" + in("log"),
	}
}

// environ leaves out this process's settings for any other RabbitMQ.
func (n *Node) environ() []string {
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "RABBITMQ_") })
	return append(inherited, n.Env()...)
}

func (n *Node) writeFiles(opts Options) error {
	conf := []string{
		fmt.Sprintf("listeners.tcp.default = 127.0.0.1:%d", n.AMQPPort),
		"distribution.listener.interface = 127.0.0.1",
	}
	plugins := slices.Clone(opts.Plugins)
	if !opts.NoManagement {
		plugins = append(plugins, "rabbitmq_management")
		conf = append(conf, "management.tcp.ip = 127.0.0.1", fmt.Sprintf("management.tcp.port = %d", n.APIPort))
	}
	if opts.Join != nil {
		conf = append(conf, "cluster_formation.peer_discovery_backend = classic_config",
			"cluster_formation.classic_config.nodes.1 = "+opts.Join.Name,
			"cluster_formation.classic_config.nodes.2 = "+n.Name)
	}
	if opts.Advanced == "" {
		opts.Advanced = "[]."
	}
	write := func(name, text string) error {
		return os.WriteFile(filepath.Join(n.Dir, name), []byte(text), 0o600)
	}
	return errors.Join(
		write("rabbitmq.conf", strings.Join(append(conf, opts.Config...), "\n")+"\n"),
		write("advanced.config", opts.Advanced+"\n"),
		write("enabled_plugins", "["+strings.Join(plugins, ",")+"].\n"),
		write(".erlang.cookie", n.cookie),
	)
}

// output is what the server has printed since it was last started.
func (n *Node) output() []byte {
	text, _ := os.ReadFile(filepath.Join(n.Dir, "server.log"))
	return text
}
