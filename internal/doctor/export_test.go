package doctor

import "time"

// SetPatience lets a test see a stall or a trend sooner than a user would.
func (f *Facts) SetPatience(d time.Duration) { f.patience = d }

// MostSuspects is the bound on requests about single suspects.
const MostSuspects = mostSuspects
