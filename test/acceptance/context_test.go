package acceptance

import (
	"reflect"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/bolthole-dev/bolthole/config"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
)

func TestContextsFromAddToRedrive(t *testing.T) {
	t.Parallel()
	v := oneDeadLetter(brokertest.New(t))
	login := v.User(everyPermission, "management")
	u := newUser(t, nil)
	u.saves("secret", login.Password+"\n")
	add := func(name string, flags ...string) outcome {
		return u.run(exitDone, append([]string{
			"context", "add", name, "--url", login.AMQP[0], "--api", v.API, "--vhost", v.Name, "--user", login.User,
		}, flags...)...)
	}
	u.run(exitDone, "context", "list").says("No contexts yet")
	add("prod", "--password-command", "cat secret", "--read-only", "--colour", "red").
		says("Added context prod", "config.yaml")
	add("prod.fix", "--password-file", "secret")
	add("by-env", "--password-env", "MQ_PASSWORD")

	u.run(exitDone, "peek", "dlq").says("work")
	u.run(exitRefused, "redrive", "dlq", "--yes").says("read-only")
	u.run(exitFailed, "queues", "--context", "by-env").says("MQ_PASSWORD is not set")
	u.exporting("MQ_PASSWORD="+login.Password, "BOLTHOLE_CONTEXT=by-env").run(exitDone, "queues").says("dlq")
	u.run(exitDone, "context", "use", "prod.fix")
	u.sendsItHome(v)

	var list struct{ Contexts []contextRow }
	u.run(exitDone, "context", "list", "-o", "json").decode(&list)
	want := []contextRow{
		{"prod", false, login.AMQP, v.Name, true, "red"},
		{"prod.fix", true, login.AMQP, v.Name, false, ""},
		{"by-env", false, login.AMQP, v.Name, false, ""},
	}
	if !reflect.DeepEqual(list.Contexts, want) {
		t.Errorf("contexts are %+v, want %+v", list.Contexts, want)
	}
	u.run(exitDone, "context").says("*  prod.fix", "read-only")
}

func TestContextShowNamesEachSource(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil).exporting("BOLTHOLE_TIMEOUT=3s")
	u.run(exitDone, "context", "add", "prod", "--url", "amqps://ops:"+wrongPassword+"@"+brokerName).
		says("saved as it is").hides(wrongPassword)
	var shown struct{ Settings []config.Value }
	u.run(exitDone, "context", "show", "--vhost", "orders", "-o", "json").hides(wrongPassword).decode(&shown)
	for _, want := range []config.Value{
		{Key: "url", Text: "amqps://mq.test:5671", Source: "context prod"},
		{Key: "api", Text: "https://mq.test:15671", Source: "guessed from url"},
		{Key: "vhost", Text: "orders", Source: "--vhost"},
		{Key: "password", Text: "(hidden)", Source: "context prod"},
		{Key: "timeout", Text: "3s", Source: "BOLTHOLE_TIMEOUT"},
		{Key: "read_only", Text: "false", Source: "default"},
	} {
		if !slices.Contains(shown.Settings, want) {
			t.Errorf("%+v is not among %+v", want, shown.Settings)
		}
	}
	u.exporting("BOLTHOLE_URL=amqp://other.test").run(exitDone, "context", "use", "prod").says("override it")
}

func TestContextMistakesAreUsageErrors(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.saves(".config/bolthole/config.yaml", "contexts:\r\n  - name: prod\r\n    url: amqp://mq.test\r\n")
	u.failEach(exitUsage, "context", map[string]badConnection{
		"no address":   goesWrong("add dev", "needs an address"),
		"name in use":  goesWrong("add prod --url amqp://mq.test", "exists already"),
		"near miss":    goesWrong("use prd", `Did you mean "prod"?`),
		"no such verb": goesWrong("remove prod", "context --help"),
	})
	u.saves(".config/bolthole/config.yaml", "current: Prod\ncontexts: [{name: prod}]\n")
	u.run(exitDone, "context", "list").says(`"Prod" is not among them`)
	path := u.saves(".config/bolthole/config.yaml", "contexts:\n  - name: prod\n    readonly: true\n")
	u.run(exitUsage, "context", "show").says(path, `Did you mean "read_only"?`)
}

func TestTabCompletesNames(t *testing.T) {
	t.Parallel()
	v := oneDeadLetter(brokertest.New(t))
	v.Queue("d$(date)")
	v.Queue("d\x1b[2J")
	v.Exchange("dlx", "fanout", nil)
	u := newUser(t, v)
	u.run(exitDone, "context", "add", "prod", "--api", v.API)
	for line, want := range map[string]string{
		"peek d": "dlq", "redrive dlq --to-queue w": "work", "route d": "dlx", "describe d": "dlq dlx",
		"peek dlq w": "work", "describe dlq w": "",
		"context use p": "prod", "queues --context p": "prod", "queues --vhost " + v.Name: v.Name,
		"peek --api http://" + refusingPort(t) + " d": "",
	} {
		out := u.run(exitDone, append([]string{"__complete"}, strings.Fields(line)...)...)
		// The last line tells the shell not to offer file names.
		if got := strings.Fields(out.stdout); !slices.Equal(got, strings.Fields(want+" :4")) {
			t.Errorf("%q completes to %q, want %q", line, got, want)
		}
	}
}

func TestVersionNamesTheBuild(t *testing.T) {
	t.Parallel()
	u := newUser(t, nil)
	u.run(exitDone, "version").says("bolthole ", runtime.Version())
	u.run(exitDone, "version", "-o", "json").says(`"version": 1`, `"platform": "`+runtime.GOOS+"/"+runtime.GOARCH)
}

type contextRow struct {
	Name     string   `json:"name"`
	Current  bool     `json:"current"`
	URL      []string `json:"url"`
	Vhost    string   `json:"vhost"`
	ReadOnly bool     `json:"read_only"`
	Colour   string   `json:"colour"`
}
