<?php

declare(strict_types=1);

namespace App\Controller;

use App\Model\Product;
use Lattice\Http\{Controller, Response};

final class StockController extends Controller
{
    public function show(int $id): Response
    {
        return Response::json(['id' => $id, 'stock' => Product::find($id)->stock]);
    }
}
