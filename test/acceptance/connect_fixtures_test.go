package acceptance

import (
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

var everyPermission = rabbithole.Permissions{Configure: ".*", Write: ".*", Read: ".*"}

// unresolvable is no valid name, so Go's resolver turns it down without asking a server.
const unresolvable = "no..such.invalid"

// oneDeadLetter gives v a queue "work" that has dead-lettered one message to "dlq".
func oneDeadLetter(v *brokertest.Vhost) *brokertest.Vhost {
	v.Queue("dlq")
	v.Queue("work", brokertest.DeadLettersTo("dlq"))
	v.Publish("", "work", brokertest.Numbered(1)...)
	v.Reject("work", 1)
	v.WaitDepth("dlq", 1)
	return v
}

// sendsItHome does the whole job on oneDeadLetter, which takes both protocols.
func (u *user) sendsItHome(v *brokertest.Vhost, flags ...string) {
	u.t.Helper()
	u.run(exitDone, append([]string{"queues"}, flags...)...).says("dlq", "work")
	u.run(exitDone, append([]string{"redrive", "dlq", "--yes"}, flags...)...)
	if got := brokertest.MessageIDs(v.Drain("work", 1)); !slices.Equal(got, []string{"0"}) {
		u.t.Errorf("work got %q", got)
	}
	v.WaitDepth("dlq", 0)
}

// exporting returns the same user with more variables.
func (u *user) exporting(variables ...string) *user {
	other := *u
	other.env = slices.Concat(u.env, variables)
	return &other
}

// saves writes a file in the user's home and returns its path.
func (u *user) saves(name, text string) string {
	u.t.Helper()
	path := filepath.Join(u.home, name)
	brokertest.Must(u.t, os.MkdirAll(filepath.Dir(path), 0o700))
	brokertest.Must(u.t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// hides requires that none of the phrases is printed.
func (o outcome) hides(phrases ...string) outcome {
	o.t.Helper()
	for _, phrase := range phrases {
		if strings.Contains(o.stdout+o.stderr, phrase) {
			o.t.Errorf("the output has %q:\n%s%s", phrase, o.stdout, o.stderr)
		}
	}
	return o
}

// rabbitCommand returns the command for the broker's own tools that the output suggests.
func (o outcome) rabbitCommand(start string) string {
	o.t.Helper()
	_, rest, found := strings.Cut(o.stderr, start)
	if !found {
		o.t.Fatalf("no %q is suggested:\n%s", start, o.stderr)
	}
	rest, _, _ = strings.Cut(rest, "\n")
	return start + rest
}

func parsedURL(t *testing.T, address string) *url.URL {
	t.Helper()
	u, err := url.Parse(address)
	brokertest.Must(t, err)
	return u
}

// serveTCP handles each connection to l until the test ends, and returns l's address.
func serveTCP(t *testing.T, l net.Listener, handle func(net.Conn)) string {
	t.Cleanup(func() { _ = l.Close() })
	go func() {
		for {
			conn, err := l.Accept()
			if err != nil {
				return
			}
			go func() {
				defer conn.Close()
				handle(conn)
			}()
		}
	}()
	return l.Addr().String()
}

func loopbackListener(t *testing.T) net.Listener {
	t.Helper()
	l, err := net.Listen("tcp", "127.0.0.1:0")
	brokertest.Must(t, err)
	return l
}

// silentPort takes connections and never answers, as a hung node does.
func silentPort(t *testing.T) string {
	return serveTCP(t, loopbackListener(t), func(conn net.Conn) { _, _ = io.Copy(io.Discard, conn) })
}

// refusingPort is the near end of a connection: nothing listens there, and
// unlike a port that is merely free, no other test can be given it.
func refusingPort(t *testing.T) string {
	t.Helper()
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}}
	conn, err := dialer.Dial("tcp", silentPort(t))
	brokertest.Must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	return conn.LocalAddr().String()
}

// tunnelTo passes a connection on to an address, as `ssh -L` does.
func tunnelTo(address string) func(net.Conn) { return tunnelFrom("127.0.0.1", address) }

func tunnelFrom(ip, address string) func(net.Conn) {
	dialer := net.Dialer{LocalAddr: &net.TCPAddr{IP: net.ParseIP(ip)}}
	return func(near net.Conn) {
		far, err := dialer.Dial("tcp", address)
		if err != nil {
			return
		}
		var both sync.WaitGroup
		both.Go(func() { _, _ = io.Copy(far, near); _ = far.Close() })
		both.Go(func() { _, _ = io.Copy(near, far); _ = near.Close() })
		both.Wait()
	}
}

// webServer returns the address of something that stands in front of the API.
func webServer(t *testing.T, handler http.HandlerFunc) string {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server.URL
}

// loggingIn returns the same user with the login that Vhost.User made.
func (u *user) loggingIn(login broker.Options) *user {
	return u.exporting("BOLTHOLE_USER="+login.User, "BOLTHOLE_PASSWORD="+login.Password)
}
