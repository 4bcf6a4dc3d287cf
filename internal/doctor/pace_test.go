package doctor

import (
	"fmt"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/bolthole-dev/bolthole/internal/broker/mgmt"
)

// verdict is all that the doctor should find in a timeline.
type verdict struct {
	timeline
	want string // the severity and the check, or "" for a healthy look-alike
	says string
}

// judge tries each timeline at every age of the newest sample, which a live test leaves to chance.
func judge(t *testing.T, verdicts map[string]verdict) {
	for name, v := range verdicts {
		t.Run(name, func(t *testing.T) {
			for age := time.Duration(0); age < mgmt.SampleStep; age += time.Second / 2 {
				report := Diagnose(v.facts(age))
				var found []string
				text := ""
				for _, f := range report.Findings {
					found = append(found, fmt.Sprint(f.Severity, " ", f.Check))
					text += f.Summary + "\n" + f.Evidence + "\n" + f.Advice + "\n"
				}
				if strings.Join(found, ", ") != v.want || !strings.Contains(text, v.says) || len(report.Skipped) > 0 {
					t.Fatalf("with a sample %s old, want %q saying %q: %+v", age, v.want, v.says, report)
				}
			}
		})
	}
}

// working has kept its prefetch full, and acked at one rate, since some seconds ago.
func working(name string, prefetch int64, rate, since float64) consumerTimeline {
	return consumerTimeline{name: name, prefetch: prefetch, held: burst(prefetch, since), acked: steady(rate, since)}
}

func hung(prefetch int64, since float64) consumerTimeline { return working("hung", prefetch, 0, since) }

func queueOf(published counter, consumers ...consumerTimeline) timeline {
	return timeline{published: published, consumers: consumers}
}

func streamOf(published counter, consumers ...consumerTimeline) timeline {
	return timeline{stream: true, published: published, consumers: consumers}
}

func TestFallingBehindTakesLastingGrowth(t *testing.T) {
	slow := working("slow", 1, 5, 60)
	judge(t, map[string]verdict{
		"more comes in than goes out": {
			queueOf(steady(24, 60).plus(burst(1, 60)), slow), "warning falling-behind", "to 1 consumer",
		},
		"a burst that is being worked off": {timeline: queueOf(burst(600, 60), slow)},
		"a burst a moment ago":             {timeline: queueOf(slow.delivered().plus(burst(600, 10)), slow)},
		"growth that has only begun":       {timeline: queueOf(slow.delivered().plus(steady(20, 25)), slow)},
		"growth that has ended":            {timeline: queueOf(burst(1, 60).plus(steady(50, 60).until(20)), slow)},
		"a backlog that holds level":       {timeline: queueOf(burst(600, 60).plus(steady(5, 60)), slow)},
		"the ebb and flow of a busy queue": {
			timeline: queueOf(burst(10, 60).plus(steady(1010, 60)), working("fast", 10, 1000, 60)),
		},
	})
}

func TestStuckConsumerTakesAStallBeyondItsUsualPace(t *testing.T) {
	secondJob := func(began float64) consumerTimeline {
		return consumerTimeline{name: "encoder", prefetch: 1, held: burst(1, began+60), acked: burst(1, began)}
	}
	picky := consumerTimeline{name: "picky", prefetch: 3, held: burst(3, 60), rejected: steady(1, 60)}
	fine := consumerTimeline{name: "fine", prefetch: 5, acked: steady(5, 60)}
	judge(t, map[string]verdict{
		"a stall": {
			queueOf(burst(8, 45), hung(5, 45)), "warning stuck-consumer", "3 more are ready",
		},
		"a long stall": {
			queueOf(burst(8, 320), hung(5, 320)), "critical stuck-consumer", "5 messages held",
		},
		"a stall within the patience": {timeline: queueOf(burst(8, 25), hung(5, 25))},
		"one among working ones": {
			queueOf(burst(5, 60).plus(fine.acked), hung(5, 60), fine), "warning stuck-consumer", "1 of 2 consumers",
		},
		"one long job that keeps nothing waiting": {timeline: queueOf(burst(1, 90), hung(1, 90))},
		"a consumer that only rejects":            {timeline: queueOf(burst(90, 60), picky)},
		"a first job, which tells nothing of its pace": {
			queueOf(burst(5, 60), hung(1, 60)), "warning stuck-consumer", "it is only slow",
		},
		"a second job as slow as the first": {timeline: queueOf(burst(5, 120), secondJob(60))},
		"a second job far slower than the first": {
			queueOf(burst(5, 240), secondJob(180)), "warning stuck-consumer", "encoder",
		},
	})
}

func TestPrefetchHogTakesAHoardBesideAnIdleConsumer(t *testing.T) {
	holding := func(prefetch, count int64, rate, since float64) consumerTimeline {
		acked := steady(rate, since)
		return consumerTimeline{name: "hog", prefetch: prefetch, held: burst(count, since).minus(acked), acked: acked}
	}
	idler := consumerTimeline{name: "idler", prefetch: 10}
	judge(t, map[string]verdict{
		"a slow one holds it all": {
			queueOf(burst(400, 20), holding(1000, 400, 1, 20), idler), "warning prefetch-hog", "a prefetch of 1,000",
		},
		"two share it": {
			timeline: queueOf(burst(1000, 20), holding(1000, 500, 5, 20), holding(1000, 500, 5, 20)),
		},
		"it has only just arrived": {timeline: queueOf(burst(400, 5), holding(1000, 400, 1, 5), idler)},
		"it will soon be done":     {timeline: queueOf(burst(2000, 20), holding(2000, 2000, 90, 20), idler)},
		"no limit, and a backlog": {
			queueOf(burst(900, 20), holding(0, 900, 5, 20)), "warning prefetch-hog", "no prefetch",
		},
	})
}

func TestRedeliveryStormTakesFruitlessRedeliveriesThatGoOn(t *testing.T) {
	choking := consumerTimeline{name: "choking", prefetch: 1, held: burst(1, 25), requeued: steady(30, 25)}
	crashed := consumerTimeline{requeued: burst(90, 15), gone: true}
	retrying := working("retrying", 1, 5, 25)
	retrying.requeued = steady(0.5, 25)
	judge(t, map[string]verdict{
		"a poison message":       {queueOf(burst(1, 25), choking), "warning redelivery-storm", "0 acks"},
		"with others behind it":  {queueOf(burst(9, 25), choking), "critical redelivery-storm", "8 ready"},
		"one crash":              {timeline: queueOf(burst(90, 20), crashed, working("second", 2, 3, 15))},
		"a requeue now and then": {timeline: queueOf(burst(200, 25), retrying)},
	})
}

func TestStreamLagTakesAReaderThatWillNotCatchUp(t *testing.T) {
	replayer := working("replayer", 20, 20, 45)
	judge(t, map[string]verdict{
		"a reader slower than its publisher": {
			streamOf(burst(500, 60).plus(steady(20, 60)), working("slow", 1, 1, 60)), "warning stream-lag",
			"slow (app)",
		},
		"a reader that works off a burst": {timeline: streamOf(burst(1500, 45), replayer)},
		"a burst a moment ago": {
			timeline: streamOf(burst(1, 90).plus(burst(1500, 10)), working("replayer", 20, 20, 10)),
		},
		"a reader that has just begun": {timeline: streamOf(burst(1500, 90), working("new", 1, 1, 3))},
	})
}

func TestNearMaxLengthBeginsAtFourFifths(t *testing.T) {
	holding := func(ready int64) timeline {
		l := queueOf(burst(ready+11, 10), working("steady", 1, 1, 10))
		l.arguments = amqp.Table{"x-max-length": int64(100), "x-overflow": "reject-publish"}
		return l
	}
	judge(t, map[string]verdict{
		"79 of 100": {timeline: holding(79)},
		"80 of 100": {holding(80), "warning near-max-length", "80% full"},
	})
}
