<?php

declare(strict_types=1);

namespace App;

final class BookController
{
    public function reserve(int $id): never
    {
        throw new \DomainException("Book $id is lent out");
    }
}
