<?php

declare(strict_types=1);

namespace Lattice\Http;

final class NotFound extends \RuntimeException
{
}
