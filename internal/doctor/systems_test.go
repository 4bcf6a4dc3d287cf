package doctor_test

import (
	"github.com/bolthole-dev/bolthole/internal/demo"
	"github.com/bolthole-dev/bolthole/internal/doctor"
)

func (c *clinic) play(system string) *demo.Running {
	running, err := demo.Start(c.t.Context(), c.Options(), system)
	must(c.t, err)
	c.t.Cleanup(running.Stop)
	return running
}

var referenceSystems = cases{
	"zoth": func(c *clinic) {
		c.play("zoth")
		c.finds("critical no-consumers alerting.access", nil, "warning unroutable zoth.access",
			"warning dead-letter-cycle emitter.access.dlq",
			"warning dead-letters-waiting emitter.access.dlq", "warning transient-messages emitter.access.dlq")
	},
	"zoth-hardened, recovered, has no warning": func(c *clinic) {
		running := c.play("zoth-hardened")
		c.finds("warning dead-letters-waiting emitter.access.dlq", nil)
		running.EndOutage()
		report := c.until("no finding", func(r doctor.Report) bool {
			_, err := c.Ch.QueuePurge("emitter.access.dlq", false)
			must(c.t, err)
			return len(r.Findings) == 0
		})
		if len(report.Skipped) > 0 {
			c.t.Errorf("skipped %+v", report.Skipped)
		}
	},
	"payments": func(c *clinic) {
		c.play("payments")
		c.finds("critical redelivery-storm payments.refunds", nil, "warning unbound-queue payments.antifraud",
			"warning prefetch-hog payments.settlement")
	},
}
