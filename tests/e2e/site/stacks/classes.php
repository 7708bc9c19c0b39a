<?php

declare(strict_types=1);

require __DIR__ . '/../spin.php';

class Posts
{
    public function index(): void
    {
        spin();
    }
}

class Users
{
    public function index(): void
    {
        spin();
    }
}

(new Posts())->index();
(new Users())->index();
