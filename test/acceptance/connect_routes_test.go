package acceptance

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

func TestFailoverPassesDeadAndHungNodes(t *testing.T) {
	t.Parallel()
	v := oneDeadLetter(brokertest.New(t))
	dead, hung := refusingPort(t), silentPort(t)
	// A hung node gets its share of the timeout: with many nodes that is short, and the rest is ample.
	nodes := func(scheme, working string) string {
		return fmt.Sprintf("%[1]s://%[2]s,%[1]s://%[3]s", scheme, dead, hung) + strings.Repeat(","+working, 50)
	}
	u := newUser(t, nil)
	u.sendsItHome(v, "--url", nodes("amqp", v.AMQP()), "--api", nodes("http", v.API), "--timeout", "30s")
	u.run(exitFailed, "queues", "--url", "amqp://"+dead, "--api", "http://"+dead+",http://"+hung, "--timeout", "2s").
		says("http://"+dead+": connection refused", "http://"+hung+": timed out")
}

func TestAnOpenClientMovesOnWhenItsNodeDies(t *testing.T) {
	t.Parallel()
	v := oneDeadLetter(brokertest.New(t))
	var died atomic.Bool
	toBroker := httputil.NewSingleHostReverseProxy(parsedURL(t, v.API))
	api := webServer(t, func(w http.ResponseWriter, r *http.Request) {
		if died.Load() {
			panic(http.ErrAbortHandler)
		}
		toBroker.ServeHTTP(w, r)
	})
	amqp, opts := loopbackListener(t), v.Options()
	first, second := "amqp://"+serveTCP(t, amqp, tunnelTo(parsedURL(t, v.URL).Host)), opts.AMQP[0]
	opts.AMQP, opts.API = []string{first, second}, []string{api, v.API}
	client := broker.New(opts)
	for _, node := range []string{first, second} {
		_, err := mgmt.Of(client).Queue(t.Context(), "dlq")
		brokertest.Must(t, err)
		if ready, _, err := client.Depth(t.Context(), "dlq"); ready != 1 || client.Address() != node {
			t.Errorf("%d ready at %s (%v), want 1 at %s", ready, client.Address(), err, node)
		}
		died.Store(true)
		_ = amqp.Close()
	}
}

func TestOneAddressIsEnough(t *testing.T) {
	t.Parallel()
	t.Run("AMQP", func(t *testing.T) {
		v := oneDeadLetter(brokertest.New(t))
		amqp := usualTunnels(t, v.URL, v.API)
		newUser(t, nil).exporting("RABBITMQ_URL=amqp://guest:guest@" + amqp + "/" + v.Name).sendsItHome(v)
	})
	t.Run("API", func(t *testing.T) {
		v := oneDeadLetter(brokertest.New(t))
		newUser(t, nil).sendsItHome(v, "--api", v.API+"/#/queues", "--vhost", v.Name)
	})
	t.Run("no guess from an unusual port", func(t *testing.T) {
		newUser(t, nil).run(exitFailed, "queues", "--url", brokertest.Shared(t).URL).
			says("no management API is known", "--api")
	})
}

// usualTunnels opens tunnels on ports that pair as 5672 and 15672 do, and returns the first.
func usualTunnels(t *testing.T, amqpURL, apiURL string) string {
	t.Helper()
	for port := 5699; port > 5672; port-- {
		amqp, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:", port))
		if err != nil {
			continue
		}
		address := serveTCP(t, amqp, tunnelTo(parsedURL(t, amqpURL).Host))
		if api, err := net.Listen("tcp", fmt.Sprint("127.0.0.1:1", port)); err == nil {
			serveTCP(t, api, tunnelTo(parsedURL(t, apiURL).Host))
			return address
		}
	}
	t.Fatal("no pair of ports is free")
	return ""
}

// brokerName is reached only through a proxy, which never looks it up. Go sends no loopback address to a proxy.
const brokerName = "mq.test"

func TestProxyVariablesApplyToTheAPI(t *testing.T) {
	t.Parallel()
	v := oneDeadLetter(brokertest.New(t))
	toBroker := httputil.NewSingleHostReverseProxy(parsedURL(t, v.API))
	proxy := webServer(t, func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Proxy-Authorization") == "" {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		toBroker.ServeHTTP(w, r)
	})
	withLogin := func(address string) string { return strings.Replace(address, "//", "//me:"+wrongPassword+"@", 1) }
	u := newUser(t, v).exporting("BOLTHOLE_API=http://"+brokerName+":15672", "GODEBUG=netdns=go")
	u.exporting("HTTP_PROXY=" + withLogin(proxy)).sendsItHome(v)
	u.exporting("http_proxy="+proxy).run(exitFailed, "queues").says("the HTTP proxy wants a login")
	u.exporting("HTTPS_PROXY="+proxy, "BOLTHOLE_API=https://"+brokerName).run(exitFailed, "queues").
		says("Proxy Authentication Required", "HTTPS_PROXY sends this through", "add mq.test to NO_PROXY")
	u.exporting("HTTP_PROXY="+withLogin("http://"+refusingPort(t))).run(exitFailed, "queues").
		says("the HTTP proxy failed: connection refused", "NO_PROXY").hides(wrongPassword)
	u.exporting("HTTP_PROXY="+proxy, "NO_PROXY=.invalid", "BOLTHOLE_API=http://"+unresolvable).
		run(exitFailed, "queues").
		says("DNS look-up")
}

// connectProxy is a proxy for HTTPS that sends every tunnel to one address.
func connectProxy(t *testing.T, address string) string {
	return "http://" + serveTCP(t, loopbackListener(t), func(conn net.Conn) {
		if r, err := http.ReadRequest(bufio.NewReader(conn)); err == nil && r.Method == http.MethodConnect {
			fmt.Fprint(conn, "HTTP/1.1 200 OK\r\n\r\n")
			tunnelTo(address)(conn)
		}
	})
}
