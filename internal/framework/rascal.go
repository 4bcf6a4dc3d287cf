package framework

import (
	"cmp"

	"github.com/bolthole-dev/bolthole/internal/message"
)

// The rest of the rascal table stays: it may hold the IV of an encrypted body.
var rascal = framework{
	name:      "Rascal",
	markers:   []string{"rascal"},
	errorType: inHeader("rascal", "error", "code"),
	errorText: inHeader("rascal", "error", "message"),
	read:      readRascal,
	restore:   restoreRascal,
}

func readRascal(p *parked, f *Failure) {
	rascal := table(p.Headers["rascal"])
	handledIn := message.Text(rascal["originalQueue"])
	f.Origin = cmp.Or(f.Origin, handledIn) // Only the republish and forward strategies record it.
	if d, ok := p.newestFailure(p.Deaths()); ok {
		f.takeOriginFrom(d)
	}

	// After a republish, x-death describes that and not the original publish.
	if key, ok := rascal["originalRoutingKey"].(string); ok && rascal["restoreRoutingHeaders"] == true &&
		f.Origin == handledIn {
		f.setAddress(message.Text(rascal["originalExchange"]), key)
	}
	recovery := table(table(rascal["recovery"])[f.Origin])
	for _, strategy := range []string{"republished", "forwarded"} {
		f.noteRetries(recovery[strategy])
	}
}

func restoreRascal(e *edit) {
	rascal := table(e.Headers["rascal"])
	if _, ok := rascal["error"]; ok {
		delete(rascal, "error")
		e.changed("removes rascal.error")
	}
	all := table(rascal["recovery"])
	recovery := table(all[e.failure.Origin])
	// This is an order to reject the message unhandled, not a count, so it goes even under --keep-retries.
	if _, ok := recovery["immediateNack"]; ok {
		delete(recovery, "immediateNack")
		delete(recovery, "xDeath")
		e.changed("removes Rascal's immediateNack")
	}
	if e.keepRetries || recovery == nil {
		return
	}
	if len(recovery) > 0 {
		e.changed("resets rascal.recovery")
	}
	delete(all, e.failure.Origin)
}
