package tui

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
	"github.com/bolthole-dev/bolthole/internal/testkit/terminal"
)

func TestMain(m *testing.M) {
	time.Local = time.UTC // for the golden screens
	brokertest.Main(m)
}

const (
	enter, esc, down, clearLine = terminal.Enter, terminal.Esc, terminal.Down, terminal.Clear
)

// session is the real UI on a pseudo-terminal.
type session struct {
	*terminal.Terminal
	t    *testing.T
	done chan error
	end  context.CancelFunc
}

func open(t *testing.T, opts Options) *session { return openSized(t, 80, 24, opts) }

func openSized(t *testing.T, width, height int, opts Options) *session {
	t.Helper()
	term, err := terminal.Open(width, height)
	brokertest.Must(t, err)
	ctx, end := context.WithCancel(t.Context())
	s, ended := &session{term, t, make(chan error, 1), end}, make(chan struct{})
	opts.In, opts.Out, opts.Env = term.TTY, term.TTY, slices.Concat(terminal.Env, opts.Env)
	go func() {
		defer close(ended)
		s.done <- Run(ctx, opts)
	}()
	t.Cleanup(func() {
		<-ended
		term.HangUp()
	})
	return s
}

// press types keys, then waits for a screen with all the phrases, and for the letters on it to be all in.
func (s *session) press(keys string, phrases ...string) *session {
	s.t.Helper()
	s.Type(keys)
	brokertest.Must(s.t, s.Await(s.t.Context(), phrases...))
	return s.loses("reading…").loses("working…")
}

func (s *session) sees(phrases ...string) *session {
	s.t.Helper()
	return s.press("", phrases...)
}

func (s *session) loses(phrase string) *session {
	s.t.Helper()
	brokertest.Must(s.t, s.Until(s.t.Context(), func(screen string) bool { return !strings.Contains(screen, phrase) }))
	return s
}

// goTo opens a queue by name, once the topology says what it is for.
func (s *session) goTo(queue string, phrases ...string) *session {
	s.t.Helper()
	return s.sees("node up").press(":"+queue+enter, phrases...)
}

var toType = regexp.MustCompile(`Type +(\d+) `)

// confirm types what the plan asks for, and returns it.
func (s *session) confirm() string {
	s.t.Helper()
	s.sees("and press enter to")
	count := toType.FindStringSubmatch(s.Screen())[1]
	s.Type(count + enter)
	return count
}

// deadLetters has work reject messages into dlq. Every third is tenant b's, and timed out.
func deadLetters(t *testing.T, kind string, count int) *brokertest.Vhost {
	v := brokertest.New(t)
	v.WorkAndDLQ(brokertest.Type(kind))
	messages := brokertest.Numbered(count)
	for n := range messages {
		tenant, cause := "a", fmt.Sprintf("order %d not found", 1000+n)
		if n%3 == 0 {
			tenant, cause = "b", "timeout"
		}
		messages[n].Body, messages[n].Headers = fmt.Appendf(nil, `{"n":%d,"tenant":%q}`, n, tenant), amqp.Table{
			"x-last-error": cause,
		}
	}
	v.Publish("", "work", messages...)
	v.Reject("work", count)
	v.WaitDepth("dlq", count)
	return v
}

// holds requires that a queue has exactly these message ids, in order, and empties it.
func holds(t *testing.T, v *brokertest.Vhost, queue string, ids ...string) []amqp.Delivery {
	t.Helper()
	deliveries := v.Drain(queue, len(ids))
	if got := brokertest.MessageIDs(deliveries); !slices.Equal(got, ids) {
		t.Errorf("%s holds %q, want %q", queue, got, ids)
	}
	return deliveries
}
