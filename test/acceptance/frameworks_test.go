package acceptance

import (
	"encoding/base64"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/framework"
	"github.com/bolthole-dev/bolthole/internal/message"
	"github.com/bolthole-dev/bolthole/internal/testkit/brokertest"
	"github.com/bolthole-dev/bolthole/internal/testkit/frameworktest"
)

// parkIn puts a message in a queue with any routing key, as a framework's error exchange does.
func parkIn(v *brokertest.Vhost, queue, key string, m ...amqp.Publishing) {
	v.Queue(queue)
	v.Exchange("park."+queue, "fanout", nil)
	v.Bind("park."+queue, "", queue)
	v.Publish("park."+queue, key, m...)
}

// parkCases declares the origins of the cases that pass, and parks them in the queue "error".
func parkCases(v *brokertest.Vhost, pass func(frameworktest.Case) bool) (cases []frameworktest.Case) {
	for _, c := range frameworktest.Cases() {
		if !pass(c) {
			continue
		}
		v.Queue(c.Origin)
		if c.Exchange != "" {
			v.Exchange(c.Exchange, "direct", nil)
			v.Bind(c.Exchange, c.Key, c.Origin)
		}
		if !c.NeedsQueueName {
			c.Queue = "error"
		}
		parkIn(v, c.Queue, c.ParkedKey, c.Parked)
		cases = append(cases, c)
	}
	return cases
}

func casesNamed(names ...string) func(frameworktest.Case) bool {
	return func(c frameworktest.Case) bool { return slices.Contains(names, c.Name) }
}

// arrives requires that a queue holds just this message, apart from bolthole's own headers.
func arrives(t *testing.T, v *brokertest.Vhost, queue string, want amqp.Publishing) message.Message {
	t.Helper()
	got := message.FromDelivery(&v.Drain(queue, 1)[0]).Clone()
	delete(got.Headers, message.RedrivesHeader)
	delete(got.Headers, message.RunHeader)
	delete(got.Headers, framework.TargetHeader)
	if want := (message.Message{Publishing: want}).Clone().Publishing; !reflect.DeepEqual(got.Publishing, want) {
		t.Errorf("%s got\n%+v\nwant\n%+v", queue, got.Publishing, want)
	}
	return got
}

type parkedLetters struct {
	Messages []struct {
		ID, Origin, Error, Framework string
		Redrives                     int
	}
	Groups []struct {
		Value string
		Count int
	}
}

type parkedRun struct {
	Moved, Kept int
	Backup      string
}

func TestSharedErrorQueueGoesHomeInOneRun(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	cases := parkCases(v, func(c frameworktest.Case) bool { return !c.NeedsQueueName })
	u := newUser(t, v)

	var peeked parkedLetters
	u.run(exitDone, "peek", "error", "-o", "json").decode(&peeked)
	plan := u.run(exitDone, "redrive", "error", "--dry-run")
	for i, c := range cases {
		if m := peeked.Messages[i]; m.Origin != c.Origin || m.Error != c.Error || m.Framework != c.Framework {
			t.Errorf("%s is shown as %+v", c.Name, m)
		}
		plan.says(c.Changes...).says(c.Warnings...)
	}

	var run parkedRun
	u.run(exitDone, "redrive", "error", "--yes", "-o", "json").decode(&run)
	if run.Moved != len(cases) || v.Depth("error") != 0 {
		t.Fatalf("of %d: %+v", len(cases), run)
	}
	for _, c := range cases {
		wantKey := c.Key
		if c.Framework == "Celery" && c.Exchange == "" { // it would retry in the queue that the key names
			wantKey = c.Origin
		}
		if got := arrives(t, v, c.Origin, c.Restored); got.Exchange != c.Exchange || got.Key != wantKey {
			t.Errorf("%s arrived through %q with key %q", c.Name, got.Exchange, got.Key)
		}
	}
}

func TestErrorQueueNamesTheOrigin(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	for _, c := range parkCases(v, func(c frameworktest.Case) bool { return c.NeedsQueueName }) {
		newUser(t, v).run(exitDone, "redrive", c.Queue, "--yes").says(c.Changes...).says(c.Warnings...)
		if got := arrives(t, v, c.Origin, c.Restored); got.Key != c.Key {
			t.Errorf("%s arrived with key %q", c.Name, got.Key)
		}
	}
}

func TestFailuresOfManyFrameworksAreGroupedAndFiltered(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	parkCases(v, casesNamed("Spring AMQP", "MassTransit fault", "NServiceBus", "Rebus", "EasyNetQ"))
	u := newUser(t, v)

	var peeked parkedLetters
	u.run(exitDone, "peek", "error", "--group-by", "error", "-o", "json").decode(&peeked)
	if g := peeked.Groups; len(g) != 2 || g[0].Count != 4 ||
		g[0].Value != "System.TimeoutException: The operation has timed out." {
		t.Errorf("groups: %+v", g)
	}
	for filter, want := range map[string]string{
		`error contains "SocketTimeout"`:                "spring.billing",
		`retries > 5`:                                   "invoicing",
		`origin == "Sales" && age > duration("10000s")`: "Sales",
	} {
		var matched parkedLetters
		u.run(exitDone, "peek", "error", "--filter", filter, "-o", "json").decode(&matched)
		if len(matched.Messages) != 1 || matched.Messages[0].Origin != want {
			t.Errorf("%s selected %+v", filter, matched.Messages)
		}
	}
	shown := u.run(exitDone, "peek", "error", "--id", peeked.Messages[0].ID).stdout
	if root := strings.Index(shown, "NioSocketImpl"); root < 0 ||
		root > strings.Index(shown, "ListenerExecutionFailedException") {
		t.Errorf("the root cause is not first:\n%s", shown)
	}
}

func TestUnwrappedEnvelopeIsInABackup(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	c := parkCases(v, casesNamed("EasyNetQ", "Watermill"))[0]
	u := newUser(t, v)

	var run parkedRun
	u.run(exitDone, "redrive", "error", "--yes", "-o", "json").decode(&run)
	arrives(t, v, c.Origin, c.Restored)
	u.run(exitDone, "import", run.Backup, "--to-queue", "error", "--yes")
	arrives(t, v, "error", c.Parked)
}

func TestEnvelopeStaysWithoutABackup(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	c := parkCases(v, casesNamed("EasyNetQ"))[0]
	u := newUser(t, v)
	brokertest.Must(t, os.WriteFile(filepath.Join(u.home, "state"), nil, 0o600))

	u.run(exitRefused, "redrive", "error", "--yes").says("must be saved first")
	arrives(t, v, "error", c.Parked)
	v.WaitDepth(c.Origin, 0)
}

func TestAmbiguousOriginStaysAndSaysWhy(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	cases := parkCases(v, casesNamed("Spring AMQP", "Rebus"))
	spring, rebus := cases[0], cases[1]
	v.Queue("audit")
	v.Bind(spring.Exchange, spring.Key, "audit")
	u := newUser(t, v)

	u.run(exitPartial, "redrive", "error", "--yes").says("reaches several: audit, spring.billing", "--to-queue")
	arrives(t, v, rebus.Origin, rebus.Restored)
	v.WaitDepth("error", 1)

	u.run(exitDone, "redrive", "error", "--yes", "--to-queue", spring.Origin)
	if got := arrives(t, v, spring.Origin, spring.Restored); got.Key != spring.Key || v.Depth("audit") != 0 {
		t.Errorf("key %q; audit holds %d", got.Key, v.Depth("audit"))
	}
}

func TestVerbatimRestoresNothing(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	cases := parkCases(v, casesNamed("MassTransit fault", "EasyNetQ", "Rascal forward", "Kicks"))

	var run parkedRun
	newUser(t, v).run(exitDone, "redrive", "error", "--yes", "--verbatim", "-o", "json").decode(&run)
	if run.Backup != "" {
		t.Errorf("nothing was unwrapped, yet there is a backup: %+v", run)
	}
	for _, c := range cases {
		delete(c.Parked.Headers, "x-death") // the broker's, not the framework's
		arrives(t, v, c.Origin, c.Parked)
	}
}

func TestRedrivesAreCountedThroughAnEnvelope(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.Queue("mail")
	parkIn(v, "error", "", frameworktest.EasyNetQEnvelope(
		`{"Queue":"mail","RoutingKey":"","Message":"{}","BasicProperties":{"Headers":{"x-bolthole-redrives":{"Type":14,"Value":"Mg=="}}}}`))

	newUser(t, v).run(exitDone, "redrive", "error", "--yes", "--filter", "redrives == 2").says("Moved 1 message")
	if got := v.Drain("mail", 1)[0].Headers[message.RedrivesHeader]; got != "3" {
		t.Errorf("the count is %v", got)
	}
}

func TestCanaryIsFoundInsideAnEnvelope(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.Queue("mail")
	envelope := func(run string) amqp.Publishing {
		return frameworktest.EasyNetQEnvelope(
			`{"Queue":"mail","RoutingKey":"","Message":"{}","BasicProperties":{"Headers":` +
				`{"x-bolthole-run":{"Type":14,"Value":"` + base64.StdEncoding.EncodeToString([]byte(run)) + `"}}}}`)
	}
	parkIn(v, "error", "", envelope("an earlier run"), envelope("an earlier run"))
	failing := v.Channel()
	deliveries, err := failing.Consume("mail", "", true, false, false, false, nil)
	brokertest.Must(t, err)
	go func() {
		for d := range deliveries {
			_ = failing.Publish("", "error", false, false, envelope(message.Text(d.Headers[message.RunHeader])))
		}
	}()

	newUser(t, v).run(exitPartial, "redrive", "error", "--yes", "--canary", "1", "--canary-wait", "1m").
		says("the canary failed again")
	v.WaitDepth("error", 2)
}

func TestContextNamesAnInHouseConvention(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	v.Queue("mail")
	body := []byte(`{"failure":{"text":"mailbox full"}}`)
	parkIn(v, "error", "mail", amqp.Publishing{Headers: amqp.Table{"x-from": "mail", "x-tries": int32(5)}, Body: body})
	u := newUser(t, v)
	u.run(exitRefused, "redrive", "error", "--yes").says("no origin is recorded")

	file := filepath.Join(u.home, "config.yaml")
	brokertest.Must(t, os.WriteFile(file, []byte(`contexts:
  - name: shop
    url: `+v.AMQP()+`
    api: `+v.API+`
    conventions:
      - {name: acme, origin: x-from, error: json.failure.text, retries: x-tries}
`), 0o600))
	u = newUser(t, nil)
	u.env = append(u.env, "BOLTHOLE_CONFIG="+file)

	u.run(exitDone, "peek", "error", "--context", "shop", "--full", "--filter",
		`retries == 5 && error == "mailbox full"`).says("acme")
	u.run(exitDone, "redrive", "error", "--context", "shop", "--yes").says("resets x-tries")
	arrives(t, v, "mail", amqp.Publishing{Headers: amqp.Table{"x-from": "mail"}, Body: body})
}

func TestMalformedFrameworkHeadersHideNothing(t *testing.T) {
	t.Parallel()
	v := brokertest.New(t)
	long := strings.Repeat("q", 300)
	stay := []amqp.Publishing{
		frameworktest.EasyNetQEnvelope(`{"Queue":"charges","RoutingKey":"","Mess`),
		frameworktest.EasyNetQEnvelope(`{"Queue":"charges","RoutingKey":"","Message":"{}","BasicProperties":{"Type":"` +
			long + `"}}`),
		frameworktest.EasyNetQEnvelope(`{"Queue":"charges","RoutingKey":"` + long + `","Message":"{}"}`),
		{Headers: amqp.Table{"NServiceBus.FailedQ": long, "NServiceBus.ExceptionInfo.Message": "\x1b[2J\xff"}},
		{Headers: amqp.Table{"rbs2-source-queue": amqp.Table{}, "rbs2-error-details": []any{nil}}},
		{Headers: amqp.Table{"x-original-routingKey": nil, "x-original-exchange": long}},
		{Headers: amqp.Table{"rascal": "[", "x-death": "text"}},
		{Headers: amqp.Table{"retry_info": `[[{"properties":`}},
		{Headers: amqp.Table{"MT-Fault-InputAddress": "rabbitmq://%zz/"}},
		{Body: []byte(`O:36:\"Symfony\\Component\\Messenger\\Envelope\0exceptionMessage\";s:999:\"`)},
	}
	parkIn(v, "error", "", stay...)
	good := parkCases(v, casesNamed("Watermill"))[0]
	u := newUser(t, v)

	var peeked parkedLetters
	u.run(exitDone, "peek", "error", "-o", "json").decode(&peeked)
	if len(peeked.Messages) != len(stay)+1 {
		t.Errorf("%d are shown", len(peeked.Messages))
	}
	for _, flags := range [][]string{nil, {"--full"}, {"--group-by", "error"}} {
		if out := u.run(exitDone, append([]string{"peek", "error"}, flags...)...); strings.Contains(out.stdout,
			"\x1b") {
			t.Errorf("%v lets an escape through: %q", flags, out.stdout)
		}
	}
	u.run(exitPartial, "redrive", "error", "--yes")
	arrives(t, v, good.Origin, good.Restored)
	for i, d := range v.Drain("error", len(stay)) {
		if string(d.Body) != string(stay[i].Body) || len(d.Headers) != len(stay[i].Headers) {
			t.Errorf("number %d is now %v %s", i, d.Headers, d.Body)
		}
	}
}
