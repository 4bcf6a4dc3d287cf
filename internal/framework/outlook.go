package framework

import (
	"time"

	"github.com/bolthole-dev/bolthole/internal/message"
)

// Outlook says what a consumer's framework may do with a copy, short of handling it. The phrases do not vary with a
// message's content, so a plan can count them.
type Outlook struct {
	Warnings []string // the message survives these
	Risks    []string // the framework may swallow or misroute the copy, so its original must be saved
}

// Outlook judges a copy of the message that gave f, as it will be sent. failedAt is zero if it is unknown.
func (f Failure) Outlook(sent message.Message, failedAt time.Time) Outlook {
	if f.parkedBy == nil || f.parkedBy.foresee == nil {
		return Outlook{}
	}
	c := &forecast{parked: parked{Message: sent}, failedAt: failedAt}
	f.parkedBy.foresee(c)
	return c.Outlook
}

// forecast is a copy being judged.
type forecast struct {
	parked
	Outlook
	failedAt time.Time
}

func (c *forecast) warn(phrase string) { c.Warnings = append(c.Warnings, phrase) }
func (c *forecast) risk(phrase string) { c.Risks = append(c.Risks, phrase) }
