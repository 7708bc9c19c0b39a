<?php

declare(strict_types=1);

namespace Lattice\Database;

use Lattice\Http\NotFound;

/** An active record. A subclass names its TABLE. */
abstract class Model
{
    private static Connection $connection;

    /** @param array<string, mixed> $attributes */
    final public function __construct(private readonly array $attributes)
    {
    }

    public static function useConnection(Connection $connection): void
    {
        self::$connection = $connection;
    }

    /** @return Query<static> */
    public static function query(): Query
    {
        return new Query(self::$connection, static::class);
    }

    public static function find(int $id): static
    {
        return static::query()->where('id', $id)->get()[0] ?? throw new NotFound();
    }

    public function __get(string $name): mixed
    {
        return $this->attributes[$name];
    }
}
