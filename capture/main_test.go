package capture

import (
	"testing"

	"github.com/reprobox/reprobox/internal/base/dirs/dirstest"
)

func TestMain(m *testing.M) { dirstest.Run(m) }
