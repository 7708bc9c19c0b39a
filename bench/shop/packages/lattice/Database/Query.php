<?php

declare(strict_types=1);

namespace Lattice\Database;

/** @template T of Model */
final class Query
{
    /** @var array<string, int|string> */
    private array $conditions = [];
    private string $ending = '';

    /** @param class-string<T> $model */
    public function __construct(private readonly Connection $connection, private readonly string $model)
    {
    }

    public function where(string $column, int|string $value): self
    {
        $this->conditions["$column = ?"] = $value;
        return $this;
    }

    public function top(int $count, string $column): self
    {
        $this->ending = " ORDER BY $column DESC LIMIT $count";
        return $this;
    }

    /** @return list<T> */
    public function get(): array
    {
        return array_map(fn (array $row): Model => new $this->model($row), $this->select('*'));
    }

    public function average(string $column): float
    {
        return (float) $this->select("AVG($column) AS average")[0]['average'];
    }

    public function update(string $column, int|string $value): void
    {
        $sql = 'UPDATE ' . $this->model::TABLE . " SET $column = ?" . $this->whereClause();
        $this->connection->run($sql, [$value, ...array_values($this->conditions)]);
    }

    /** @return list<array<string, mixed>> */
    private function select(string $columns): array
    {
        $sql = "SELECT $columns FROM " . $this->model::TABLE . $this->whereClause() . $this->ending;
        return $this->connection->run($sql, array_values($this->conditions));
    }

    private function whereClause(): string
    {
        return $this->conditions ? ' WHERE ' . implode(' AND ', array_keys($this->conditions)) : '';
    }
}
