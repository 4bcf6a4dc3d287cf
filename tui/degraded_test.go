package tui

import (
	"context"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
	"github.com/bolthole-dev/bolthole/internal/testkit/terminal"
)

var everything = rabbithole.Permissions{Configure: ".*", Write: ".*", Read: ".*"}

// relayed puts a proxy before the real management API.
func relayed(t *testing.T, opts broker.Options, pass func(r *http.Request, forward func())) broker.Options {
	api, err := url.Parse(opts.API[0])
	brokertest.Must(t, err)
	proxy := &httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.SetURL(api) },
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) {},
	}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		pass(r, func() { proxy.ServeHTTP(w, r) })
	}))
	t.Cleanup(server.Close)
	opts.API = []string{server.URL}
	return opts
}

// deadEnd is an address at which every connection is cut at once.
func deadEnd(t *testing.T) string {
	server := httptest.NewUnstartedServer(nil)
	t.Cleanup(server.Close)
	go func() {
		for conn, err := server.Listener.Accept(); err == nil; conn, err = server.Listener.Accept() {
			_ = conn.Close()
		}
	}()
	return server.Listener.Addr().String()
}

func TestPollingReadsNoMessageAndNeverOverlapsOrMovesTheCursor(t *testing.T) {
	t.Parallel()
	v := deadLetters(t, "quorum", 3)
	var polls, under atomic.Int32
	s := open(t, Options{Client: broker.New(relayed(t, v.Options(), func(r *http.Request, forward func()) {
		if r.Method != http.MethodGet {
			t.Errorf("polling sent a %s", r.Method)
		}
		if columns := r.URL.Query().Get("columns"); strings.Contains(columns, "consumers,message_stats") {
			polls.Add(1)
			if under.Add(1) > 1 {
				t.Error("two polls at once")
			}
			defer under.Add(-1)
		}
		forward()
	}))})
	s.sees("node up").press("2j", "▸ work")
	v.Queue("a-new-first-row")
	s.press(strings.Repeat(terminal.Reload, 20), "a-new-first-row", "▸ work")
	brokertest.Eventually(t, "it has polled again", func() bool { return polls.Load() > 2 })
	for _, d := range holds(t, v, "dlq", "0", "1", "2") {
		if v.WasRead(d) {
			t.Error("polling read a message")
		}
	}
}

func TestTheLastDataStaysWhileTheBrokerIsAway(t *testing.T) {
	t.Parallel()
	v := deadLetters(t, "classic", 3)
	var away atomic.Bool
	s := open(t, Options{Client: broker.New(relayed(t, v.Options(), func(_ *http.Request, forward func()) {
		if away.Load() {
			panic(http.ErrAbortHandler)
		}
		forward()
	}))})
	s.sees("node up").press("2", "DLQ 3")
	away.Store(true)
	s.press(terminal.Reload, "offline, data", "s old", "Reconnecting:", "DLQ 3")
	v.Queue("born-meanwhile")
	away.Store(false)
	s.sees("● live", "born-meanwhile").loses("Reconnecting")
}

func TestABadLoginEndsTheUIWithItsCause(t *testing.T) {
	t.Parallel()
	opts := brokertest.New(t).Options()
	opts.Password, opts.APIPassword = "wrong-secret", "wrong-secret"
	s := open(t, Options{Client: broker.New(opts)})
	if err := brokertest.Receive(t, s.done); !errors.Is(err, broker.ErrLogin) ||
		strings.Contains(err.Error()+s.Output(), "wrong-secret") {
		t.Errorf("got %v", err)
	}
}

func TestWithoutTheAPIANamedQueueIsCountedReadAndRedriven(t *testing.T) {
	t.Parallel()
	v := deadLetters(t, "classic", 3)
	s := open(t, Options{Client: broker.New(v.User(everything))}).sees("Without the management API",
		"type a queue's name")
	s.press(":nope"+enter, `"nope" was not found`)
	s.press(":dlq"+enter, "3 ready", "unknown without the management API")
	s.press(enter, "cannot read dlq safely").press("Fdlq"+enter, "order <n> not found").press("r", "2 to work").
		confirm()
	s.sees("Moved 2 messages")
	holds(t, v, "work", "1", "2")
}

func TestWithoutAMQPEverythingButMessagesWorks(t *testing.T) {
	t.Parallel()
	opts := deadLetters(t, "classic", 3).Options()
	opts.AMQP = []string{"amqp://" + deadEnd(t)}
	s := open(t, Options{Client: broker.New(opts)}).sees("node up").press("4", "rejected ╌▶ ! dlq 3 ready")
	s.press("3"+enter, "✗", opts.AMQP[0][len("amqp://"):], "ctrl+r read again")
}

func TestAUserWithFewTagsIsToldWhatIsUnknown(t *testing.T) {
	t.Parallel()
	v := deadLetters(t, "classic", 3)
	s := open(t, Options{Client: broker.New(v.User(everything, "management"))})
	s.sees("nodes and alarms unknown", "could not be made", "dead letters")
}

func TestReadOnlyShowsAndSaysWhy(t *testing.T) {
	t.Parallel()
	v := deadLetters(t, "classic", 3)
	v.Queue("limited.dlq", brokertest.Type("quorum"), amqp.Table{"x-delivery-limit": 0})
	v.Publish("", "limited.dlq", brokertest.Numbered(1)...)
	opts := v.Options()
	opts.ReadOnly = true
	s := open(t, Options{Client: broker.New(opts)}).goTo("dlq", " read-only ", "timeout")
	for _, key := range []string{"r", "d", enter + enter + "E"} {
		s.press(key, "This session is read-only").press("k").loses("This session")
	}
	s.press(":limited.dlq"+enter, "cannot read", "F read anyway").press("Fyes"+enter, "that is not the name")
	s.press(clearLine+"limited.dlq"+enter, "1 read ")
	holds(t, v, "dlq", "0", "1", "2")
}

func TestOneKeyLiftsTheLimitAndReads(t *testing.T) {
	t.Parallel()
	v := deadLetters(t, "quorum", 3)
	v.Policy("dlq", rabbithole.PolicyDefinition{"delivery-limit": 0})
	s := open(t, Options{Client: v.Client()}).goTo("dlq", "cannot read dlq safely", "L lift limit")
	s.press("L", "timeout", "lifted the delivery limit").press("6", "lift-limit")
	holds(t, v, "dlq", "0", "1", "2")
}

func TestSwitchingContextAndVhost(t *testing.T) {
	t.Parallel()
	first, second := brokertest.New(t), brokertest.New(t)
	first.Queue("in-first")
	second.Queue("in-second")
	user := first.User(everything, "management")
	second.Did(second.Admin.UpdatePermissionsIn(second.Name, user.User, everything))
	s := open(t, Options{Client: broker.New(user), Context: "dev", Contexts: []string{"broken", "dev", "prod"},
		Switch: func(_ context.Context, name string) (Options, error) {
			if name == "broken" {
				return Options{}, errors.New("its password command failed")
			}
			return Options{Client: first.Client(), Context: name, Colour: "red"}, nil
		}})
	s.press("2", "in-first")
	s.press("V", "all vhosts").press(second.Name+enter, "vhost "+second.Name, "in-second").loses("in-first")
	s.press("V", "in use").press(enter, "all vhosts", "VHOST", "in-first", "in-second")
	s.press("Cbroken"+enter, "its password command failed", " dev ")
	s.press("Cprod"+enter, " prod vhost "+first.Name, "in-first")
	header := s.Cells()[0]
	if r, g, _, _ := header[len(" bolthole    p")].Style.Bg.RGBA(); r < 2*g {
		t.Error("the context is not red")
	}
}

func TestBrokerTextStaysText(t *testing.T) {
	t.Parallel()
	const title, clipboard = "\x1b]0;owned\a", "\x1b]52;c;b3duZWQ=\a"
	v := brokertest.New(t)
	v.Exchange("x"+title, "fanout", nil)
	v.Queue("注文" + title + ".dlq")
	v.Bind("x"+title, "k"+title, "注文"+title+".dlq")
	v.Publish("x"+title, "k"+title, amqp.Publishing{
		MessageId: title, ContentType: title, Body: []byte("body\u202e" + clipboard),
		Headers: amqp.Table{"h" + title: clipboard, "x-last-error": title},
	})
	s := openSized(t, 160, 50, Options{Client: v.Client()}).sees("node up", `注文\x1b]0;owned\a.dlq`)
	s.press("4", `x\x1b]0;owned`).press("3"+enter, "FIRST MESSAGE").press(enter+enter, `body\u202e\x1b]52;c;`,
		`h\x1b]0;owned`)
	s.press("b", "1b 5d 35 32").press("e", "bolthole export")
	for _, sequence := range []string{"\x1b]0;owned", "\x1b]52", "\u202e"} {
		if strings.Contains(s.Output(), sequence) {
			t.Errorf("%q reached the terminal", sequence)
		}
	}
}
