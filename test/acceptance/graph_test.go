package acceptance

import (
	"html"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/safe"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

func TestGraphDrawsSuccessFailureAndCycles(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	u := newUser(t, v)
	u.run(exitDone, "graph").says("has no queues")
	u.run(exitDone, "graph", "-o", "json").says(`"nodes": []`, `"edges": []`, `"cycles": []`)

	v.Exchange("in", "topic", amqp.Table{"alternate-exchange": "gone"})
	v.Exchange("dlx", "fanout", nil)
	v.Queue("work", amqp.Table{"x-dead-letter-exchange": "dlx"})
	v.Queue("work.dlq", amqp.Table{"x-dead-letter-exchange": "in", "x-message-ttl": 30_000})
	v.Queue("apart")
	v.Bind("in", "a.*", "work")
	v.Bind("in", "b", "work")
	v.Bind("dlx", "", "work.dlq")
	u.eventuallySays([]string{"graph"}, `in topic
├─ a.*, b ─▶ work 0 ready, no consumer
│ └╌ rejected ╌▶ dlx fanout
│ └─▶ work.dlq DLQ, 0 ready
│ └╌ after 30 s ╌▶ in ↺ cycle
└╌ unroutable ╌▶ gone ✗ no such exchange

apart 0 ready, no consumer
`)
	if o := u.run(exitDone, "graph", "work").
		says("Routes in", "◀─ in", "Routes out", "╌▶ dlx"); strings.Contains(o.stdout, "apart") {
		t.Errorf("an unrelated queue is drawn:\n%s", o.stdout)
	}

	var got struct{ Nodes, Edges, Cycles []listedQueue }
	u.run(exitDone, "graph", "-o", "json").decode(&got)
	var edges []string
	for _, e := range got.Edges {
		edges = append(edges, listedQueue(e["from"].(map[string]any)).pick("name")+" "+e.pick("kind", "cycle"))
	}
	requireLines(t, edges, "dlx binding true", "in binding true", "in alternate false", "work dead-letter true",
		"work.dlq dead-letter true")
	if len(got.Nodes) != 6 || len(got.Cycles) != 1 || got.Cycles[0].pick("queues") != "[work work.dlq]" {
		t.Errorf("got %+v", got)
	}
}

var hostileNames = []string{
	`a"] ; n0 -> n0 [label="x`, `back\slash\`, `\N\G\l`, `<b>x</b>&amp;<img src=x>`, "`**md**`", `"]; click n0 "x`,
	"%%{init: {}}%%", "#35;",
	"$$x$$", "fa:fa-car", "end", "a|b", "1. list", "$(true) ; 'x'", "\x1b[2J\x1b]0;title\a", "tab\there",
	"\u009b31m\u202eright", "注文",
}

func hostileVhost(t *testing.T) *brokertest.Vhost {
	v := brokertest.New(t)
	for _, name := range hostileNames {
		v.Exchange(name, "direct", nil)
		v.Queue(name, amqp.Table{
			"x-dead-letter-exchange": "amq.fanout", "x-dead-letter-routing-key": name + "\nline", "note" + name: name,
		})
		v.Bind(name, name, name)
	}
	return v
}

func TestNamesCannotLeaveTheirLabelsInDOTOrMermaid(t *testing.T) {
	t.Parallel()
	u := newUser(t, hostileVhost(t))
	const dotLabel, mermaidLabel = `label="((?:[^"\\]|\\["\\n])*)"`, `"((?:[\pL\pN ,./↺-]|#\d+;|<br>)*)"`
	entity := regexp.MustCompile(`#\d+;`)
	for format, grammar := range map[string]struct {
		line, label string
		read        func(string) string
	}{
		"dot": {
			`digraph bolthole \{|rankdir=LR|(node|edge) \[font.*|\}|n\d+( -> n\d+)? \[` + dotLabel +
				`(, \w+=(\w+|"#\w+"))*\]`, dotLabel,
			func(s string) string {
				return html.UnescapeString(strings.NewReplacer(`\\`, `\`, `\"`, `"`, `\n`, "\n").Replace(s))
			},
		},
		"mermaid": {
			`flowchart LR|(style n|linkStyle )\d+ stroke:#\w+|n\d+\(?\[` + mermaidLabel + `\]\)?|n\d+ -\.?->(\|` +
				mermaidLabel + `\|)? n\d+`, mermaidLabel,
			func(s string) string {
				return html.UnescapeString(entity.ReplaceAllString(strings.ReplaceAll(s, "<br>", "\n"), "&$0"))
			},
		},
	} {
		var shown []string
		for line := range strings.Lines(u.run(exitDone, "graph", "-o", format).stdout) {
			if !regexp.MustCompile(`^(` + grammar.line + `)$`).MatchString(strings.TrimSpace(line)) {
				t.Errorf("%s: this line is more than a node or an edge: %s", format, line)
			} else if m := regexp.MustCompile(grammar.label).FindStringSubmatch(line); m != nil {
				name, _, _ := strings.Cut(grammar.read(m[1]), "\n")
				shown = append(shown, name)
			}
		}
		for _, name := range hostileNames {
			if !slices.Contains(shown, safe.Line(name)) {
				t.Errorf("%s: no label reads %q", format, name)
			}
		}
	}
}

func TestNamesCannotControlTheTerminalInTopologyCommands(t *testing.T) {
	t.Parallel()
	v := hostileVhost(t)
	const name = "\x1b[2J\x1b]0;title\a"
	conn, err := amqp.DialConfig(v.AMQP(), amqp.Config{Properties: amqp.Table{"connection_name": "app" + name}})
	brokertest.Must(t, err)
	defer conn.Close()
	ch, err := conn.Channel()
	brokertest.Must(t, err)
	_, err = ch.Consume(name, name, false, false, false, false, nil)
	brokertest.Must(t, err)
	u := newUser(t, v)
	u.eventuallySays([]string{"describe", name}, `app\x1b[2J`)

	check := func(want exitCode, args ...string) {
		o := u.run(want, args...)
		all := o.stdout + o.stderr
		if strings.ContainsFunc(all, func(r rune) bool {
			return r != '\n' && unicode.In(r, unicode.Cc, unicode.Bidi_Control)
		}) || !strings.Contains(all, "[2J") {
			t.Errorf("%q printed %q", args, all)
		}
	}
	for _, args := range [][]string{
		{"queues"}, {"queues", name}, {"describe", name}, {"graph"}, {"graph", name}, {"route", name, name},
		{"route", name, "other"},
	} {
		check(exitDone, args...)
		check(exitDone, append(args, "-o", "json")...)
	}
	check(exitDone, "graph", "-o", "dot")
	check(exitFailed, "describe", name+"x")
}
