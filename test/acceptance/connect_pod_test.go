//go:build chaos && linux

package acceptance

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/bolthole-dev/bolthole/internal/node"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

const (
	inNamespaces = "BOLTHOLE_TEST_IN_NAMESPACES"
	podAddress   = "192.0.2.1" // exists only in the test's own network
)

// The usual ports, an address that is not loopback and a read-only root need
// namespaces, so the test runs itself again inside them. It needs iproute2.
func TestChaosInsideAPod(t *testing.T) {
	if root := os.Getenv(inNamespaces); root != "" {
		insideAPod(t, root)
		return
	}
	_, err := node.Find(t.Context(), os.Stderr) // there is no network to install from inside
	brokertest.Must(t, err)
	root := t.TempDir()
	for _, words := range [][]string{
		{"env", "CGO_ENABLED=0", "go", "build", "-o", root + "/bolthole", "../../cmd/bolthole"},
		{
			"unshare", "--map-root-user", "--net", "--mount", "env", inNamespaces + "=" + root, os.Args[0],
			"-test.run=^TestChaosInsideAPod$",
		},
	} {
		if out, err := exec.CommandContext(t.Context(), words[0], words[1:]...).CombinedOutput(); err != nil {
			t.Fatalf("%q: %v\n%s", words, err, out)
		}
	}
}

func insideAPod(t *testing.T, root string) {
	sh := func(script string) {
		if out, err := exec.CommandContext(t.Context(), "sh", "-ec", "PATH=$PATH:/usr/sbin:/sbin; "+script, "sh", root).
			CombinedOutput(); err != nil {
			t.Fatalf("%s: %v\n%s", script, err, out)
		}
	}
	sh("ip link set lo up; ip address add " + podAddress + "/32 dev lo")
	n := brokertest.StartNode(t, node.Options{Config: []string{
		"listeners.tcp.usual = 127.0.0.1:5672", "listeners.tcp.outer = " + podAddress + ":5672",
	}})
	v := oneDeadLetter(brokertest.On(n).NewVhost(t))
	for _, host := range []string{"127.0.0.1", podAddress} {
		l, err := net.Listen("tcp", host+":15672")
		brokertest.Must(t, err)
		serveTCP(t, l, tunnelFrom(host, parsedURL(t, v.API).Host))
	}

	u := newUser(t, nil).exporting("BOLTHOLE_VHOST=" + v.Name)
	u.run(exitDone, "peek", "dlq").says("work")
	u.failEach(exitFailed, "peek dlq", map[string]badConnection{
		"guest over HTTP": goesWrong("--url amqp://"+podAddress, `"guest"`, "only from localhost", "another user"),
		"guest over AMQP": goesWrong("--url amqp://"+podAddress+" --api "+v.API, `"guest"`, "only from localhost",
			"another user"),
	})

	// As the Cluster Operator leaves it: no guest, no /tmp, and only the data volume writable.
	login := v.User(everyPermission, "administrator")
	v.Did(v.Admin.DeleteUser("guest"))
	pod := &user{t: t, home: root}
	pod.saves("etc/hosts", "127.0.0.1 localhost\n")
	pod.saves("etc/rabbitmq/conf.d/11-default_user.conf",
		fmt.Sprintf("default_user = %s\ndefault_pass = %s\n", login.User, login.Password))
	sh(`cd "$1"; mkdir -p var/lib/rabbitmq; mount --bind . "$1"; mount -o remount,bind,ro "$1"; mount -t tmpfs tmpfs "$1/var/lib/rabbitmq"`)
	for _, step := range [][2]string{
		{"queues", "dlq"}, {"redrive dlq --yes", "work"}, {"drop work --yes", "/var/lib/rabbitmq/"},
		{"history", "redrive"},
	} {
		cmd := exec.CommandContext(t.Context(), "/bolthole", append(strings.Fields(step[0]), "--vhost", v.Name)...)
		cmd.Env, cmd.Dir, cmd.SysProcAttr = []string{}, "/", &syscall.SysProcAttr{Chroot: root}
		if out, err := cmd.CombinedOutput(); err != nil || !strings.Contains(string(out), step[1]) {
			t.Errorf("bolthole %s: %v, want %q in:\n%s", step[0], err, step[1], out)
		}
	}
	if backups, _ := filepath.Glob(root + "/var/lib/rabbitmq/.bolthole/*/*"); len(backups) < 3 {
		t.Errorf("want two journals and a backup on the data volume, got %q", backups)
	}
}
