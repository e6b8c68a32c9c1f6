package console

import "os"

func followSize(_, _ *os.File) (stop func()) { return func() {} }
