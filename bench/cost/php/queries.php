<?php

// Connects, and runs ?count= queries from a stack of 20 frames, as deep as a framework's.

declare(strict_types=1);

final class Layers
{
    public function __construct(private readonly mysqli $database, private readonly int $count)
    {
    }

    public function enter(int $layers): void
    {
        $layers > 0 ? $this->descend($layers - 1) : $this->query();
    }

    private function descend(int $layers): void
    {
        $this->enter($layers);
    }

    private function query(): void
    {
        for ($number = 0; $number < $this->count; $number++) {
            $this->database->query("SELECT $number AS number FROM DUAL WHERE 'a' < 'b'")->fetch_row();
        }
    }
}

(new Layers(require __DIR__ . '/database.php', (int) $_GET['count']))->enter(8);
