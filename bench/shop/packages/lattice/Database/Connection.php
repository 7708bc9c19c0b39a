<?php

declare(strict_types=1);

namespace Lattice\Database;

use PDO;

/** Connects at its first statement. */
final class Connection
{
    private ?PDO $pdo = null;

    public function __construct(
        private readonly string $dsn,
        private readonly string $user,
        private readonly string $password,
    ) {
    }

    public static function fromEnvironment(): self
    {
        $dsn = sprintf('mysql:host=127.0.0.1;port=%d;dbname=%s', getenv('DB_PORT'), getenv('DB_NAME'));
        return new self($dsn, getenv('DB_NAME'), getenv('DB_PASSWORD'));
    }

    /**
     * @param list<int|string> $values
     * @return list<array<string, mixed>>
     */
    public function run(string $sql, array $values = []): array
    {
        $this->pdo ??= new PDO($this->dsn, $this->user, $this->password);
        $statement = $this->pdo->prepare($sql);
        $statement->execute($values);
        return $statement->fetchAll(PDO::FETCH_ASSOC);
    }
}
